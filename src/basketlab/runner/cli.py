"""The command line. Everything else is imported late, so that ``--help`` is quick."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from basketlab.errors import InputError

app = typer.Typer(
    help="What a shop should stock when one purchase leads to another.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _start() -> None:
    # jsonschema loads this parser of web addresses if it can. That takes over a second, and
    # notebooks' schemas do not use it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def _flag(help: str, metavar: str | None = None, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, **options)


Out = Annotated[Path | None, _flag("Folder for the results [default: new, in runs/].", "DIR")]
Jobs = Annotated[int | None, _flag("Cores to use [default: all].", "N", min=1)]
Scheduler = Annotated[str | None, _flag("Dask scheduler for repeated work.", "ADDRESS")]
Seed = Annotated[str | None, _flag("Seed of every random draw.", "N")]
Text = str | None
Texts = list[str] | None
Encoding = Annotated[Text, _flag("Text encoding, such as cp1252.", "NAME")]
Separator = Annotated[Text, _flag("Character between fields.", "CHAR")]
Decimal = Annotated[Text, _flag("Decimal mark.", "CHAR")]
Sheet = Annotated[Text, _flag("Sheet of a workbook.", "NAME")]


def _fail(message: str, code: int = 1) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(code)


@contextmanager
def _plain_errors(*, place: bool = False) -> Iterator[None]:
    """End a command with a message in place of a traceback."""
    from basketlab.runner.execute import NotebookError

    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except InputError as error:
        where = [f"{note}:" for note in getattr(error, "__notes__", []) if place]
        _fail(" ".join(["Error:", *where, *str(error).splitlines()]), 2)
    except NotebookError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"Error: {error}")
    except KeyboardInterrupt:
        _fail("Stopped. Earlier results are as they were.", 130)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _pairs(flag: str, words: Sequence[str] | None) -> dict[str, str] | None:
    pairs: dict[str, str] = {}
    for word in words or []:
        name, _, value = word.rpartition("=")
        if not name or not value:
            raise InputError(f"{flag} {word}: give two parts joined by '='.")
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{flag} is given twice for {name!r}. Keep one.")
    return pairs or None


class _WithPairs(TyperCommand):
    """Typer has no annotation for a repeatable option of two values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest, words, ctx.obj = [], iter(args), {}
        for word in words:
            if word not in ("-p", "--parameter"):
                rest.append(word)
                continue
            name, value = next(words, None), next(words, None)
            if value is None:
                ctx.fail("-p needs a name and a value, as in -p alpha 0.01.")
            ctx.obj[name] = value
        return super().parse_args(ctx, rest)


@app.command(cls=_WithPairs, context_settings={"allow_extra_args": True})
def reproduce(
    context: typer.Context,
    profile: Annotated[Text, _flag("Scale of the run [default: full].", "quick|full")] = None,
    only: Annotated[Texts, _flag("Run these notebooks alone.", "NN ...")] = None,
    _: Annotated[Texts, _flag("Set a parameter.", "NAME VALUE", "-p", "--parameter")] = None,
    out: Out = None,
    check: Annotated[bool, _flag("Compare with the committed results.", None, "--check")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    notebooks: Annotated[Path | None, _flag("Run your copy of the notebooks.", "DIR")] = None,
) -> None:
    """Run the notebooks, and write their site, figures and claims."""
    from basketlab.resources import FIGURES, NOTEBOOKS
    from basketlab.runner import runs

    with _plain_errors(place=True):
        if _ or (context.args and not only):
            stray = (_ or context.args)[0]
            raise InputError(f"Unexpected {stray!r}. Write --only NN, or -p NAME VALUE.")
        given = {"profile": profile or "full", **context.obj}
        if profile not in (None, given["profile"]):
            raise InputError("--profile and -p profile disagree. Keep one.")
        differences = runs.reproduce(
            given,
            " ".join([*(only or []), *context.args]).replace(",", " ").split(),
            out,
            runs.Machine(jobs, scheduler),
            source=notebooks or NOTEBOOKS,
            against=FIGURES if check else None,
            tell=typer.echo,
        )
    if differences:
        _fail("\n".join(["Check failed:", *differences]))
    if check:
        typer.echo("Check passed: every table agrees with the committed results.")


def _report(command: str, number: str, expected: list[str], flags: dict[str, Any]) -> None:
    from basketlab.runner import runs
    from basketlab.runner.notebooks import find

    out, machine = flags.pop("out"), runs.Machine(flags.pop("jobs"), flags.pop("scheduler"))
    given = {name: value for name, value in flags.items() if value is not None}
    [notebook] = find(only=[number])
    typer.echo(f"Open {runs.report(command, notebook, given, out, machine, expected)}")


@app.command()
def analyze(
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV, xlsx or Parquet receipts.")],
    out: Out = None,
    products: Annotated[Text, _flag("Names, categories, prices, margins, space.", "FILE")] = None,
    layout: Annotated[Text, _flag("Shape of the file.", "lines|wide|list")] = None,
    basket: Annotated[Texts, _flag("Basket id; repeat for a compound key.", "COL")] = None,
    product: Annotated[Text, _flag("Product id.", "COL")] = None,
    customer: Annotated[Text, _flag("Customer id.", "COL")] = None,
    category: Annotated[Text, _flag("Category.", "COL")] = None,
    quantity: Annotated[Text, _flag("Quantity.", "COL")] = None,
    price: Annotated[Text, _flag("Unit price.", "COL")] = None,
    channel: Annotated[Text, _flag("Sales channel.", "COL")] = None,
    name: Annotated[Text, _flag("Product name.", "COL")] = None,
    covariates: Annotated[Texts, _flag("Adjust for it; repeatable.", "COL", "--covariate")] = None,
    encoding: Encoding = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    top: Annotated[Text, _flag("Best sellers to model.", "N")] = None,
    fdr: Annotated[Text, _flag("False discovery rate of the edges.", "RATE")] = None,
    size: Annotated[Text, _flag("Products in the assortment.", "K")] = None,
    objective: Annotated[Text, _flag("What to maximise.", "units|revenue|margin")] = None,
    keep: Annotated[Texts, _flag("Must be stocked; repeatable.", "PRODUCT")] = None,
    exclude: Annotated[Texts, _flag("Must not be stocked; repeatable.", "PRODUCT")] = None,
    category_limits: Annotated[
        Texts, _flag("Most products in a category; repeatable.", "NAME=N", "--category-limit")
    ] = None,
    shelf_space: Annotated[Text, _flag("Space that the assortment may take.", "AMOUNT")] = None,
    recapture: Annotated[Text, _flag("Share of lost demand that moves, 0 to 1.", "SHARE")] = None,
    time_limit: Annotated[Text, _flag("Time that the solver may take.", "SECONDS")] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the network and the best assortment for your receipts."""
    flags = dict(locals())
    with _plain_errors():
        flags["category_limits"] = _pairs("--category-limit", category_limits)
        _report("analyze", "13", ["edges.csv", "assortment.csv"], flags)


@app.command()
def choice(
    file: Annotated[str, typer.Argument(metavar="FILE", help="What was offered and chosen.")],
    out: Out = None,
    prices: Annotated[Text, _flag("Price of each product.", "FILE")] = None,
    parents: Annotated[
        Texts, _flag("Which category leads to which; repeatable.", "CHILD=PARENT", "--parent")
    ] = None,
    setting: Annotated[Text, _flag("Whether offers can follow a choice.", "offline|online")] = None,
    size: Annotated[Texts, _flag("Most products to offer; repeatable.", "N|CATEGORY=N")] = None,
    robust: Annotated[bool, _flag("Plan for the worst plausible model.", None, "--robust")] = False,
    encoding: Encoding = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit the Markov chain choice model to your offer-and-choice records."""
    flags = dict(locals())
    with _plain_errors():
        flags["parents"] = _pairs("--parent", parents)
        overall = size and len(size) == 1 and "=" not in size[0]
        flags["size"] = size[0] if size and overall else _pairs("--size", size)
        _report("choice", "14", ["assortment.csv"], flags)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the notebooks to a folder, to read and change in JupyterLab."""
    from basketlab.runner.notebooks import copy_out

    with _plain_errors():
        typer.echo(f"Copied {copy_out(folder)} notebooks. Open them with: jupyter lab {folder}")
