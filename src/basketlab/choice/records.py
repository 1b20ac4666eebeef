"""Reading choice records, wide or long, and their prices."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from basketlab.cells import MISSING, NO, TOTAL, YES, listed
from basketlab.choice.counts import Observed, Records, check_size
from basketlab.errors import InputError
from basketlab.files import heading_key, numbers, read_table
from basketlab.formats import Source

MAX_CATEGORIES = 30
MAX_CUSTOMERS = 10**12
ONLY_CATEGORY = "products"

# For each role, its usual headings. The first that a file has is used.
_HEADINGS = {
    "customer": "customer customerid id person personid individual respondent respondentid respid "
    "household householdid user userid",
    "occasion": "occasion chid case caseid casenum obs obsid observation observationid task "
    "situation choiceid choicesetid visit visitid trip tripid session sessionid basket basketid "
    "orderid customid idxid1",
    # Beside a product, an alternative is often only its place in the list.
    "product": "product productid sku item itemid alternative alt altid altnum alternativeid "
    "idxid2 option mode productname name",
    "chosen": "chosen ischosen chose choice selected bought purchased mode",
    "available": "available isavailable availability avail av offered instock onshelf",
    "category": "category productcategory",
    "count": "count customers ncustomers numcustomers",
    # In the long form these are more often a person, or a fact about the alternative.
    "wide count": "n freq frequency weight",
    "price": "price unitprice margin",
}
_KNOWN = re.compile("|".join(" ".join(_HEADINGS.values()).split()) + "|.*(offered|choice)")
_WIDE = re.compile(r"(?:(.+?)[\s_.:-]*)?(?:(offer(?:ed|s)?)|choice|chosen)", re.IGNORECASE)
_OUTSIDE = {"nopurchase", "nochoice", "none", "nothing", "outside", "outsideoption", "optout"}
_FLAGS = dict.fromkeys(YES, "1") | dict.fromkeys([*NO, ""], "0")

Audit = list[tuple[str, int, str]]


def _refuse(cells: pd.Series, wrong: Any, problem: str) -> None:
    """Raise for the first wrong cell. ``{}`` in the problem stands for its text."""
    if np.any(wrong):
        at = int(np.argmax(wrong))
        place = f"{cells.attrs['source']}, row {cells.index[at]}, column {cells.name!r}"
        raise InputError(f"{place}: {problem.format(repr(cells.iloc[at][:60]))}")


def _note(audit: Audit, finding: str, category: str, names: Iterable[Any]) -> None:
    if names := list(names):
        audit.append((finding, len(names), f"{category}: {', '.join(names)}"))


def _find(table: pd.DataFrame, role: str) -> str | None:
    keys = {heading_key(heading): heading for heading in table.columns}
    return next((keys[key] for key in _HEADINGS[role].split() if key in keys), None)


def _flags(cells: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(cells)
    digits = [_FLAGS.get(value.lower(), value.replace(",", ".")) for value in values]
    flags = pd.to_numeric(digits, errors="coerce")[codes]
    _refuse(cells, ~np.isin(flags, (0, 1)), "{} is not a flag. Use 1 or 0, or yes or no.")
    return flags == 1


def _counts(table: pd.DataFrame, heading: str | None) -> np.ndarray:
    if heading is None:
        return np.ones(len(table))
    count = numbers(table[heading]).to_numpy()
    whole = (count >= 0) & (count == np.round(count)) & (count.cumsum() <= MAX_CUSTOMERS)
    _refuse(table[heading], ~whole, "{} is not a count of customers. Use a whole number.")
    return count


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _natural(name: str) -> tuple[list[Any], str]:
    """Sort 2 before 10, so that numbered products line up with an array of prices."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], name


def _number_products(
    category: str, offer: np.ndarray, names: pd.Series, audit: Audit
) -> tuple[tuple[str, ...], np.ndarray]:
    """The products, and the outcome that each of ``names`` stands for.

    Spellings that differ in case or spacing are one product, unless an offer has both.
    """
    codes, spellings = pd.factorize(names)
    uses = Counter(dict(sorted(zip(spellings, np.bincount(codes).tolist(), strict=True))[::-1]))
    alike: dict[str, list[str]] = {}
    for name, _ in uses.most_common():
        if heading_key(name) not in _OUTSIDE:
            alike.setdefault(_plain(name), []).append(name)
    check_size(category, int(offer.max(initial=0)) + 1, len(alike))
    meant: dict[str, str] = {}
    for variants in alike.values():
        offers = [set(offer[codes == spellings.get_loc(name)]) for name in variants if variants[1:]]
        together = sum(map(len, offers)) > len(set().union(*offers))
        meant |= {name: name if together else variants[0] for name in variants}
        if variants[1:] and not together:
            _note(audit, "Spellings merged", category, variants)
    _note(audit, "Read as no purchase", category, sorted(set(spellings) - set(meant)))
    products = tuple(sorted(set(meant.values()), key=_natural))
    return products, pd.Index(products).get_indexer(spellings.map(meant))[codes] + 1


def _offer_table(sets: int, products: int, offer: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    offers = np.zeros((sets, products + 1), bool)
    offers[:, 0] = offers[offer, outcome] = True
    return offers


def _wide_category(name: str, offered: pd.Series, chosen: pd.Series, audit: Audit) -> Observed:
    offer, texts = pd.factorize(offered)
    check_size(name, len(texts), int(np.mean(texts.str.count(r"\|"))))
    names = pd.Series([listed(text, "|") for text in texts], dtype=object).explode().dropna()
    joined = names.str.contains("[,;]").any() and names.index.is_unique
    if joined and not chosen.isin([*names.unique(), ""]).all():
        _refuse(offered, offered.str.contains("[,;]"), "{} needs a bar, |, between its products.")
    products, outcome = _number_products(name, names.index.to_numpy(), names, audit)
    offers = _offer_table(len(texts), len(products), names.index.to_numpy(), outcome)

    codes, choices = pd.factorize(chosen)
    exact = {product: k for k, product in enumerate(products, 1)}
    loose = dict.fromkeys(["", "0", *MISSING], 0) | {_plain(p): k for p, k in exact.items()}

    def meaning(text: str) -> int:
        # pandas saves a column of whole numbers with gaps as 1.0, 2.0 and so on.
        for found in (exact.get(text), loose.get(_plain(text)), loose.get(text.removesuffix(".0"))):
            if found is not None:
                return found
        return 0 if heading_key(text) in _OUTSIDE else -1

    meanings = np.array(list(map(meaning, choices)))
    choice = meanings[codes]
    problem = "{} was chosen but not offered. Correct the choice, or add it to the offer."
    _refuse(chosen, (choice < 0) | ~offers[offer, choice], problem)
    _note(audit, "Read as no purchase", name, sorted(filter(None, choices[meanings == 0])))
    return Observed(products, offers, offer, choice)


def _wide_columns(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Each category's columns of offers and of choices."""
    offered: dict[str, tuple[str, str]] = {}
    chosen: dict[str, tuple[str, str]] = {}
    for heading in table.columns:
        if match := _WIDE.fullmatch(heading):
            name = match[1] or ONLY_CATEGORY
            (offered if match[2] else chosen)[heading_key(name)] = name, heading
    for key in sorted(offered.keys() ^ chosen.keys()) if offered else ():
        name, heading = (offered | chosen)[key]
        partner = f"{name}_{'choice' if key in offered else 'offered'}"
        raise InputError(f"{table.attrs['source']} has {heading!r} but no {partner!r}. Add it.")
    return {name: (heading, chosen[key][1]) for key, (name, heading) in offered.items()}


def _check_categories(count: int) -> None:
    if count > MAX_CATEGORIES:
        raise InputError(
            f"The records have {count:,} categories, and the limit is {MAX_CATEGORIES}. "
            "Fit unrelated categories apart."
        )


def _wide(table: pd.DataFrame, counted: str | None, audit: Audit) -> tuple[Records, list[Any]]:
    columns = _wide_columns(table)
    if not columns:
        raise InputError(
            f"{table.attrs['source']} needs the columns <category>_offered and <category>_choice, "
            "or customer, alternative and chosen (with available and category if they apply). "
            f"It has: {', '.join(table.columns[:20])}."
        )
    _check_categories(len(columns))
    categories = {
        name: _wide_category(name, table[offered], table[chosen], audit)
        for name, (offered, chosen) in columns.items()
    }
    used = [heading for pair in columns.values() for heading in pair]
    return Records.collect(categories, _counts(table, counted)), used


def _long(table: pd.DataFrame, counted: str | None, audit: Audit) -> tuple[Records, list[Any]]:
    found = {role: _find(table, role) for role in _HEADINGS if role not in ("price", "wide count")}
    keys = [heading for heading in (found["customer"], found["occasion"]) if heading]
    for heading in filter(None, [*keys, found["product"], found["category"]]):
        _refuse(table[heading], table[heading] == "", "the cell is empty. Fill it in.")
    visit = table.groupby(keys, sort=False).ngroup().to_numpy()
    names, picks = table[found["product"]], table[found["chosen"]]
    # Some tools repeat the name of the chosen alternative on each of a customer's rows.
    by_name = picks.isin([*names.unique(), ""]).all() and not picks.isin(["0", "1", ""]).all()
    chosen = (picks == names).to_numpy() if by_name else _flags(picks)
    if by_name:
        absent = (picks != "") & ~np.isin(visit, visit[chosen])
        _refuse(picks, absent, "{} was chosen but not offered. Add its row.")
    available = np.ones(len(table), bool)
    if found["available"]:
        available = _flags(table[found["available"]])
    _refuse(names, chosen & ~available, "{} was chosen but not offered. Correct one of its flags.")
    counts, count = _counts(table, counted), np.zeros(visit.max() + 1)
    count[visit[::-1]] = counts[::-1]
    if counted:
        _refuse(table[counted], counts != count[visit], "{} differs from the rows above it.")

    labels = (
        table[found["category"]] if found["category"] else pd.Series(ONLY_CATEGORY, table.index)
    )
    category, distinct = pd.factorize(labels.str.lower())
    _check_categories(len(distinct))
    categories = {}
    for rows in (category == k for k in range(len(distinct))):
        name, cells, who, bought = labels[rows].mode()[0], names[rows], visit[rows], chosen[rows]
        products, outcome = _number_products(name, who, cells, audit)
        again = pd.Series(who * (len(products) + 1) + outcome).duplicated()
        _refuse(cells, again, "{} is listed twice for one customer. Add a column 'occasion'.")
        second = pd.Series(who[bought]).duplicated()
        _refuse(
            cells[bought], second, "{} is a second choice. Keep one, or add a column 'category'."
        )
        shown = available[rows]
        offers = _offer_table(len(count), len(products), who[shown], outcome[shown])
        choice = np.zeros(len(count), int)
        choice[who[bought]] = outcome[bought]
        categories[name] = Observed(products, offers, np.arange(len(count)), choice)
    return Records.collect(categories, count), list(found.values())


def _without_total(table: pd.DataFrame, audit: Audit) -> pd.DataFrame:
    """Drop a last row that says Total and names nothing else, unless that is a product's name."""
    words = {heading: heading_key(cell) for heading, cell in table.iloc[-1].items()}
    words = {heading: word for heading, word in words.items() if word and not word.isdigit()}
    if len(words) == 1 and re.fullmatch(TOTAL, table[min(words)].iloc[-1]):
        ((heading, word),) = words.items()
        if not table[heading].iloc[:-1].str.contains(word, case=False).any() and len(table) > 1:
            audit.append(("Totals left out", 1, f"row {table.index[-1]}"))
            return table.iloc[:-1]
    return table


def _offered_only(records: Records, audit: Audit) -> Records:
    """Nothing can be said of a product that no customer saw, so it is left out."""
    categories = {}
    for name, seen in records.categories.items():
        shown = np.any(seen.offers[np.unique(seen.offer), 1:], axis=0)
        if not shown.any():
            raise InputError(f"Nothing is ever offered in {name!r}. Fill in its offers.")
        _note(audit, "Never offered, and left out", name, compress(seen.products, ~shown))
        categories[name] = seen.among([*compress(seen.products, shown)])
    return Records.collect(categories, records.count)


def _describe(records: Records, audit: Audit) -> None:
    if records.buyers_only:
        audit.append(("Buyers only", len(records), "everybody bought something"))
    for name, seen in records.categories.items():
        products, ((offers, counts),) = seen.products, records.groups(name)
        sales = counts.sum(axis=0)
        audit.append(("Offer sets", len(offers), f"{name}: {len(products)} products"))
        if not sales[0]:
            audit.append(("Forced choice", 1, f"{name}: nobody left without a purchase"))
        _note(audit, "Never chosen, and kept", name, compress(products, sales[1:] == 0))
        _note(audit, "Never missing", name, compress(products, np.all(offers[:, 1:], axis=0)))


def read_records(source: Source | Records, **options: Any) -> Records:
    """Choice records from a file or a frame, with an ``audit`` of what was read.

    The wide form has a row for each customer, or a ``count``, and the columns
    ``<category>_offered`` and ``<category>_choice``. The long form has a row for each customer and
    alternative, with ``chosen`` and, if they apply, ``available`` and ``category``. The options
    are ``encoding``, ``separator``, ``decimal`` and ``sheet``.
    """
    if isinstance(source, Records):
        return source
    table = read_table(source, known=_KNOWN.fullmatch, **options)
    product, chosen = _find(table, "product"), _find(table, "chosen")
    who = _find(table, "customer") or _find(table, "occasion")
    is_long = bool(who and product and chosen) and product != chosen
    notes: Audit = []
    counted = _find(table, "count") or (None if is_long else _find(table, "wide count"))
    records, used = (_long if is_long else _wide)(_without_total(table, notes), counted, notes)
    if not len(records):
        raise InputError(f"{table.attrs['source']} counts no customers. Check its count column.")
    records = _offered_only(records, notes)
    how = f"from the column {counted}" if counted else "counted once each"
    audit = [
        ("Rows read", len(table), "the long form" if is_long else "the wide form"),
        ("Customers", len(records), how),
    ]
    if unused := [heading for heading in table.columns if heading not in [*used, counted]]:
        audit.append(("Columns not used", len(unused), ", ".join(unused)))
    _describe(records, notes)
    return replace(
        records, audit=pd.DataFrame(audit + notes, columns=["finding", "count", "detail"])
    )


def read_prices(source: Source, records: Records, **options: Any) -> Mapping[str, dict[Any, float]]:
    """The price of each product in the records, by category.

    The file has ``product`` and ``price`` columns, and ``category`` if a name is in two of them.
    """
    table = read_table(source, known=_KNOWN.fullmatch, **options)
    file = table.attrs["source"]
    product, price, category = (_find(table, role) for role in ("product", "price", "category"))
    if not (product and price):
        found = ", ".join(table.columns[:20])
        raise InputError(f"{file} needs the columns product and price. It has: {found}.")
    wanted = [_plain(str(item)) for seen in records.categories.values() for item in seen.products]
    table = table.assign(_amount=numbers(table[price]), _plain=table[product].map(_plain))
    table = table[table._plain.isin(wanted)]  # the file may be a whole catalogue
    prices: dict[str, dict[Any, float]] = {name: {} for name in records.categories}
    for name, seen in records.categories.items():
        for item in seen.products:
            rows = table[table._plain == _plain(str(item))]
            # Category and exact spelling only settle which of several rows is meant.
            if category and (same := rows[category].map(heading_key) == heading_key(name)).any():
                rows = rows[same]
            if (exact := rows[product] == str(item)).any():
                rows = rows[exact]
            if rows.empty:
                raise InputError(f"{file} has no price for {item!r} in {name!r}. Add a row for it.")
            _refuse(rows[product], rows._amount.isna(), "{} has no price. Fill it in.")
            other = rows._amount != rows._amount.iloc[0]
            _refuse(rows[product], other, "{} has a second price. Keep one for each category.")
            prices[name][item] = float(rows._amount.iloc[0])
    return prices
