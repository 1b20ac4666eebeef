"""The samples on which the first paper's hypotheses and assortments are tested."""

from dataclasses import dataclass

import pandas as pd

from basketlab.baskets.core import Baskets
from basketlab.baskets.journey import THEMES, load_theme
from basketlab.baskets.reading import read_baskets
from basketlab.baskets.sample import paper_sample
from basketlab.demand.comparison import Study
from basketlab.errors import InputError
from basketlab.lab.session import Lab
from basketlab.network.discovery import discover
from basketlab.network.graph import Network

# Only this share of a file's customers may enter the sample, so that some are always held out.
_SEEN = 0.8
_FEWEST_BASKETS = 200


@dataclass(frozen=True, eq=False)
class Panel:
    """The paper's sample, and the baskets of eligible customers who are not in it."""

    sample: Baskets
    held_out: Baskets

    def contexts(self) -> dict[str, Baskets]:
        """The sample in its two largest channels, or else on weekdays and at weekends.

        It is empty unless each of the two has enough baskets for a search.
        """
        trips = self.sample.trips.filter(["channel", "day"])
        if not len(trips.columns):
            return {}
        context = trips.iloc[:, 0]
        largest = context.value_counts().head(2)
        if (largest >= _FEWEST_BASKETS).sum() < 2:
            return {}
        return {str(name): self.sample.take(context == name) for name in largest.index}


def _of_theme(theme: str, seed: int) -> Panel:
    baskets = load_theme(theme)
    sample, everyone = (paper_sample(baskets, customers, seed) for customers in (500, None))
    return Panel(sample, everyone.take(~everyone.trips["customer"].isin(sample.trips["customer"])))


def _of_file(path: str, seed: int) -> Panel:
    baskets = read_baskets(path)
    seen, unseen = baskets.with_focus(baskets.modelled()).split(_SEEN, seed)
    panel = Panel(paper_sample(seen, seed=seed), paper_sample(unseen, None))
    if not len(panel.held_out):
        raise InputError(f"{path} has too few eligible customers to hold some out. Add more.")
    return panel


def load_panels(lab: Lab) -> dict[str, Panel]:
    """The notebook's file, or its theme, or else all five themes (one in the quick profile)."""
    given = lab.parameters
    if given.file:
        return {"your file": _of_file(given.file, given.seed)}
    themes = [given.theme] if given.theme else list(THEMES)[: lab.scale(1, None)]
    return {theme: _of_theme(theme, given.seed) for theme in themes}


def published_network(lab: Lab, baskets: Baskets) -> Network:
    """The published protocol with the notebook's settings, shared with the other notebooks."""
    settings = lab.parameters.model_dump(include={"seed", "alpha", "subsamples", "threshold"})
    settings["subsamples"] = settings["subsamples"] or lab.scale(5, 50)
    return lab.cached(discover)(baskets, method="published", **settings)


def studies_by_context(lab: Lab, panels: dict[str, Panel]) -> dict[str, dict[str, Study]]:
    """For each context and each panel, its baskets with a network of their own."""
    studies: dict[str, dict[str, Study]] = {}
    for name, panel in panels.items():
        for context, part in panel.contexts().items():
            studies.setdefault(context, {})[name] = Study(part, published_network(lab, part))
    return studies


def tally(holds: pd.Series) -> str:
    """In how many data sets something holds, in words."""
    return f"{holds.sum()} of {len(holds)} data set{'s' * (len(holds) != 1)}"
