"""Arrow columns as NumPy arrays. Plain cells are cast; others are parsed in Python, once for each distinct text."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.errors import AuditError
from audit.readers.vocabulary import VOCABULARY, clean

MISSING = frozenset(VOCABULARY["cells"]["missing"])
_NUMBER = re.compile(r"([-+−(]?) ?([\d.,'’\s]*\d[.,]?(?:e[-+]?\d+)?)([-)]?)\s*(?:[km]?wh?)?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+")


def as_numpy(column: pa.Array) -> np.ndarray:
    """Of numbers, with NaN for null. Arrow's own way imports pandas, which takes longer than most files."""
    return column.to_numpy(zero_copy_only=False) if column.null_count else np.from_dlpack(column)


def as_mask(column: pa.Array) -> np.ndarray:
    return as_numpy(column.cast(pa.int8())) == 1


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def distinct(column: pa.Array, most: int | None = None) -> list[str]:
    """The different cells that are not blank, as text."""
    if pa.types.is_nested(column.type) or column.null_count == len(column):
        return []
    first = column[: 4 * most].unique() if most else column[:0]
    cells = map(clean, (first if most and len(first) >= most else column.unique())[:most].to_pylist())
    return [cell for cell in cells if cell.lower() not in MISSING]


def coded(column: pa.Array) -> pa.DictionaryArray:
    """As its distinct cells, null among them, and each row's place in those."""
    if pa.types.is_dictionary(column.type) and column.null_count:
        column = column.dictionary_decode()
    return column if pa.types.is_dictionary(column.type) else column.dictionary_encode("encode")


class Memo:
    """Applies a function of a cell's text to whole columns, and remembers its results from batch to batch."""

    def __init__(self, function: Callable[[str], Any], dtype: Any) -> None:
        self.function, self.dtype = function, dtype
        self.known: pa.Array | None = None
        self.results = np.empty(0, dtype)

    def __call__(self, column: pa.Array) -> np.ndarray:
        if len(column) > 1000 and not column.null_count:
            cells = column.indices if pa.types.is_dictionary(column.type) else column
            changes = pc.not_equal(cells[1:], cells[:-1])
            if changes.true_count < len(column) / 20:  # long runs, such as ids have, are quicker to repeat
                later = pc.indices_nonzero(changes)
                firsts = pa.concat_arrays([column[:1], column[1:].take(later)])
                lasts = np.append(as_numpy(later.cast(pa.int64())), len(column) - 1)
                return self._each(firsts).repeat(lasts - np.append(-1, lasts[:-1]), axis=0)
        return self._each(column)

    def _each(self, column: pa.Array) -> np.ndarray:
        column = coded(column)
        return self._results(column.dictionary).take(as_numpy(column.indices), axis=0)

    def _results(self, cells: pa.Array) -> np.ndarray:
        if self.known is None or self.known.type != cells.type or len(self.known) > 4 * len(cells) + 100_000:
            self.known, self.results = cells[:0], self.results[:0]
        if self.known.equals(cells):
            return self.results
        fresh = cells.filter(pc.invert(pc.is_in(cells, self.known)))
        if len(fresh):
            results = np.array([self.function(_text(cell)) for cell in fresh.to_pylist()], self.dtype)
            self.known = pa.concat_arrays([self.known, fresh])
            self.results = np.concatenate([self.results, results]) if len(self.results) else results
        return self.results[as_numpy(pc.index_in(cells, self.known))]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    return clean(cell.decode(errors="replace") if isinstance(cell, bytes) else cell)


def filled_down(values: np.ndarray, blank: np.ndarray, before: int) -> np.ndarray:
    """A blank cell repeats the one above it."""
    if not blank.any():
        return values
    return np.append(before, values)[np.maximum.accumulate(np.where(blank, 0, np.arange(1, len(values) + 1)))]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None and not re.fullmatch(r"\d+\.\d\d?\.\d*( \d+)?", text)  # not 1.2.2024


def decimal_mark(cells: Iterable[str], delimiter: str, whole_is_usual: bool) -> str | None:
    """The point or the comma, or None while no cell shows it. `whole_is_usual` is so for Wh and W."""
    numbers = [found[2] for cell in cells if (found := _NUMBER.fullmatch(cell))]
    marked = [number for number in numbers if "." in number or "," in number]
    for number in marked:
        last = max(".,", key=number.rfind)
        if number.count(last) > 1:
            return "." if last == "," else ","
        if not _GROUPED.fullmatch(number) or ("." in number and "," in number):
            return last
    if not marked:
        return None
    # Every mark stands before exactly three digits. Among whole hundreds, it parts thousands.
    mark = "." if "." in marked[0] else ","
    if sum(number.isdigit() and len(number) == 3 for number in numbers) > len(numbers) / 20:
        return "." if mark == "," else ","
    if (mark == "," and delimiter == "," and not whole_is_usual) or (
        whole_is_usual and (mark, delimiter) != (".", ",")
    ):
        raise AuditError(f"{marked[0]!r} may have a decimal mark or a thousands mark. Save it without thousands marks.")
    return mark


def parse_number(text: str, mark: str) -> float:
    if text.lower() in MISSING:
        return math.nan
    if found := _NUMBER.fullmatch(unicodedata.normalize("NFKC", text)):
        whole, _, fraction = re.sub(r"['’\s]", "", found[2]).partition(mark)
        if _GROUPED.fullmatch(whole):
            whole = re.sub("[.,]", "", whole)
        with suppress(ValueError):
            return float(f"{whole}.{fraction}" if fraction else whole) * (-1 if found[1].strip("+") or found[3] else 1)
        raise AuditError(f"The reading {text[:20]!r} does not have the decimal mark {mark!r} of the others.")
    raise AuditError(f"The reading {text[:20]!r} is not a number. Leave the cell empty if it is missing.")


class Numbers:
    """Reads the readings of one table, which share a decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        self.mark: str | None = None
        self.parse = Memo(lambda text: parse_number(text, self.mark or "."), np.float64)

    def __call__(self, column: pa.Array, whole_is_usual: bool) -> np.ndarray:
        if not is_text(column):
            return as_numpy(column if column.type == pa.float32() else column.cast(pa.float64(), safe=False))
        column = column.cast(pa.string())
        if self.mark is None:
            below_one = [cell for cell in distinct(column[:50]) if cell.startswith(("0.", "0,"))]
            self.mark = decimal_mark(below_one or distinct(column, 2000), self.delimiter, whole_is_usual)
        with suppress(pa.ArrowInvalid):
            if self.mark != ",":
                return as_numpy(column.cast(pa.float64()))
            if not pc.any(pc.match_substring(column, ".")).as_py():
                return as_numpy(pc.replace_substring(column, ",", ".").cast(pa.float64()))
        return self.parse(column)
