"""The baskets on which the first paper's hypotheses and assortments are tested."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import pandas as pd
from IPython.display import display

from basketlab.baskets.core import Baskets
from basketlab.baskets.journey import THEMES, load_theme
from basketlab.baskets.reading import read_baskets
from basketlab.baskets.sample import paper_sample
from basketlab.demand.comparison import Study
from basketlab.errors import InputError
from basketlab.lab import prose
from basketlab.lab.session import Lab
from basketlab.network.discovery import discover
from basketlab.network.graph import Network

# Only this share of a file's customers may enter the sample, so that some are always held out.
_SEEN = 0.8
_FEWEST_BASKETS = 200
NO_CHANNELS = (
    f"These baskets do not have two channels of {_FEWEST_BASKETS} baskets or more, so there is "
    "nothing to compare. If a column holds the channel, name it with `channel`."
)
# The paper's tables for shops and for online. Our larger channel stands beside the first.
_TABLES = (10, 11)


def source(lab: Lab) -> str:
    """What the ledger calls this run's data."""
    return "your file" if lab.parameters.file else "Complete Journey"


def load_receipts(lab: Lab) -> dict[str, Baskets]:
    """The notebook's file, or its theme, or else all five themes (one in the quick profile).

    A theme's channels are its weekdays and its weekends.
    """
    given = lab.parameters
    if given.file:
        return {source(lab): read_baskets(given.file, **given.reading())}
    names = [given.theme] if given.theme else list(THEMES)[: lab.scale(1, None)]
    themes = {name: load_theme(name) for name in names}
    return {n: replace(b, trips=b.trips.assign(channel=b.trips["day"])) for n, b in themes.items()}


def by_channel(baskets: Baskets) -> dict[str, Baskets]:
    """The two largest channels, the larger first; or none, unless each has enough for a search."""
    channel = baskets.trips.get("channel", pd.Series())
    largest = channel.value_counts().head(2)
    if (largest >= _FEWEST_BASKETS).sum() < 2:
        return {}
    return {name: baskets.take(channel == name) for name in largest.index}


@dataclass(frozen=True, eq=False)
class Panel:
    """The paper's sample, and the baskets of eligible customers who are not in it."""

    sample: Baskets
    held_out: Baskets

    def contexts(self) -> dict[str, Baskets]:
        """The sample in each of its two channels."""
        return by_channel(self.sample)


def _of_theme(baskets: Baskets, seed: int) -> Panel:
    sample, everyone = (paper_sample(baskets, customers, seed) for customers in (500, None))
    return Panel(sample, everyone.take(~everyone.trips["customer"].isin(sample.trips["customer"])))


def _of_file(baskets: Baskets, seed: int) -> Panel:
    seen, unseen = baskets.with_focus(baskets.modelled()).split(_SEEN, seed)
    panel = Panel(paper_sample(seen, seed=seed), paper_sample(unseen, None))
    if not len(panel.held_out):
        raise InputError("The file has too few eligible customers to hold some out. Add more.")
    return panel


def load_panels(lab: Lab) -> dict[str, Panel]:
    """A panel from each data set of ``load_receipts``."""
    draw = _of_file if lab.parameters.file else _of_theme
    return {name: draw(data, lab.parameters.seed) for name, data in load_receipts(lab).items()}


def published_network(lab: Lab, baskets: Baskets) -> Network:
    """The published protocol with the notebook's settings, shared with the other notebooks."""
    settings = lab.parameters.model_dump(include={"seed", "alpha", "subsamples", "threshold"})
    settings["subsamples"] = settings["subsamples"] or lab.scale(5, 50)
    return lab.cached(discover)(baskets, method="published", **settings)


def studies_by_context(lab: Lab, panels: Mapping[str, Panel]) -> dict[str, dict[str, Study]]:
    """For each channel and each panel, its baskets with a network of their own."""
    studies: dict[str, dict[str, Study]] = {}
    for name, panel in panels.items():
        for channel, part in panel.contexts().items():
            studies.setdefault(channel, {})[name] = Study(part, published_network(lab, part))
    return studies


def tally(holds: pd.Series) -> str:
    """In how many of the data sets something holds, in words."""
    return prose.tally(holds, "data set")


def compare_in_channels(
    lab: Lab,
    panels: Mapping[str, Panel],
    compare: Callable[[dict[str, Study]], pd.DataFrame],
    exhibit: str,
) -> dict[str, pd.DataFrame]:
    """Repeat a comparison in each channel, and show Tables 10 and 11."""
    studies = studies_by_context(lab, panels)
    tables = {channel: compare(parts) for channel, parts in studies.items()}
    for number, (channel, table) in zip(_TABLES, tables.items(), strict=False):
        lab.table(f"gaur_table_{number}_{exhibit}", table.assign(context=channel))
    if tables:
        display(pd.concat(tables, axis=1))
    else:
        prose.say(NO_CHANNELS)
    return tables


def measure_in_channels(lab: Lab, claim: str, holds: Mapping[str, pd.Series]) -> None:
    """Record, for Tables 10 and 11, the percentage of data sets in which a claim holds."""
    for number, (channel, flags) in zip(_TABLES, holds.items(), strict=False):
        data = f"{source(lab)}, {channel}"
        lab.measure({f"table{number}_{claim}": 100 * flags.mean()}, data=data)
