"""A column of a user's table as text, with each different value stored once."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basketlab.errors import InputError

MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "-", "–", "—", "?")
YES = ("true", "t", "yes", "y", "x", "ja", "wahr", "oui", "vrai", "✓")
NO = ("false", "f", "no", "n", "nein", "falsch", "non", "faux")
TOTAL = r"(?i)(grand )?totals?( g[ée]n[ée]ral| items| qty)?:?|sum(me)?|all|gesamt(ergebnis|summe)?"
_UNITS = "[\\s\u00a0\u202f'’$€£¥₹]|^(?:usd|eur|gbp|chf)|(?:usd|eur|gbp|chf|kr|pcs)$"
_NUMBER = {
    ".": r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?",
    ",": r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:e[+-]?\d+)?",
}


def cell_text(value: Any) -> str:
    """A cell as a spreadsheet shows it, so that 17850.0 is ``17850``. Lists are joined by ``|``."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return "|".join(map(cell_text, value))
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def listed(text: str, mark: str) -> list[str]:
    """The names in a cell: joined by a mark, or a list, set or tuple as Python writes one."""
    if re.fullmatch(r"""\[[^|]*\]|[({]['"].*[)}]""", text):
        bare = r"[^,\s][^,]*" if re.search(r"[^\d\s]", text[1:-1]) else r"\d+"
        names = re.findall(rf"""'([^']*)'|"([^"]*)"|({bare})""", text[1:-1])
        return ["".join(name).strip() for name in names]
    return [name for part in text.split(mark) if (name := part.strip())]


def _as_text(values: pa.Array) -> pa.Array:
    text = values.cast(pa.large_string())
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**63))
        text = pc.if_else(whole, values.cast(pa.int64(), safe=False).cast(text.type), text)
        return pc.if_else(pc.is_nan(values), None, text)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.utf8_normalize(text, "NFC")
    return pc.utf8_trim_whitespace(text)


@dataclass(frozen=True, eq=False)
class Column:
    """Row k holds ``values[codes[k]]``, or is empty where the code is -1.

    The values are sorted, so a value's code does not depend on the order of the rows.
    ``decimal`` is the decimal mark, where the file's format or the user has settled it.
    """

    name: str
    codes: np.ndarray
    values: pd.Series
    decimal: str | None = None

    @classmethod
    def of(cls, name: str, cells: pd.Series | pa.Array | pa.ChunkedArray) -> Self:
        """Cells of any type, trimmed."""
        if isinstance(cells, pd.Series):
            try:
                cells = pa.array(cells)
            except (pa.ArrowException, OverflowError):  # cells of several types
                cells = pa.array([cell_text(cell) for cell in cells])
        if pa.types.is_nested(cells.type) or pa.types.is_null(cells.type):
            cells = pa.array([cell_text(cell) for cell in cells.to_pylist()], pa.string())
        encoded = pc.dictionary_encode(cells)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        kind = encoded.dictionary.type
        typed = pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        codes = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        text = pd.Series(_as_text(encoded.dictionary), dtype="str")
        column = cls(name, codes, text, "." if typed else None)
        return column.renamed(text.where(column.counts() > 0))

    def renamed(self, values: pd.Series) -> Self:
        """The column with each value replaced. Equal ones merge, and missing ones empty a cell."""
        text = pa.array(values.fillna("").astype("str"), pa.large_string())
        ranks = pc.rank(text, tiebreaker="dense").to_numpy().astype(np.int32) - 1
        first = np.zeros(ranks.max(initial=-1) + 1, np.int32)
        first[ranks] = np.arange(len(ranks))
        if len(first) and text[first[0]].as_py() == "":
            ranks, first = ranks - 1, first[1:]
        codes = np.append(ranks, np.int32(-1))[self.codes]
        return replace(self, codes=codes, values=pd.Series(text.take(first), dtype="str"))

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def spread(self, per_value: Any, empty: Any) -> np.ndarray:
        """Something known of each value, laid out by row."""
        per_value = np.asarray(per_value)
        return np.append(per_value, np.array(empty, per_value.dtype))[self.codes]

    def counts(self) -> np.ndarray:
        """The number of rows that hold each value."""
        counts = np.zeros(len(self.values) + 1, np.int64)
        np.add.at(counts, self.codes, 1)
        return counts[:-1]

    def text(self) -> pd.Series:
        """The cells, missing where they are empty."""
        return pd.Series(self.values.array.take(self.codes, allow_fill=True), name=self.name)

    def numbers(self, rows: Any, source: str) -> np.ndarray:
        """Each value as a number, or NaN if it stands for none. Errors name one of the ``rows``."""
        text = self.values.where(self.counts() > 0).str.normalize("NFKC").str.lower()
        text = text.str.replace(_UNITS, "", regex=True)
        text = text.mask(text.isin([*MISSING, ""]))
        text = text.str.replace("−", "-").str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
        readings = {}
        for mark, other in (".,", ",."):
            plain = text.where(text.str.fullmatch(_NUMBER[mark])).str.replace(other, "")
            readings[mark] = plain.str.replace(mark, ".").astype(float)
        mark = self.decimal or max(readings, key=lambda mark: readings[mark].count())
        values = readings[mark].to_numpy()
        wrong = text.notna().to_numpy() & ~np.isfinite(values)
        problem = "is not a number. Correct it, or choose another column."
        if wrong.any() and np.isfinite(readings[".,".replace(mark, "")][wrong]).all():
            problem = (
                f"is not a number with the decimal mark {mark!r}. Correct it or set --decimal."
            )
        if (
            not self.decimal
            and not wrong.any()
            and all(r.count() == text.count() for r in readings.values())
        ):
            wrong = np.abs(readings[","] - readings["."]).to_numpy() > 0
            problem = "can be read in two ways. Give the decimal mark with --decimal."
        if wrong.any():
            at = int(self.spread(wrong, False).argmax())
            cell = self.values[self.codes[at]][:60]
            raise InputError(f"{source}, row {rows[at]}, column {self.name!r}: {cell!r} {problem}")
        return values
