"""Names and numbers as text."""

from decimal import ROUND_CEILING, Context
from typing import Any

from reports.record import Figure

_METRICS = {
    "auc": "AUC",
    "iou": "IoU",
    "miou": "mIoU",
    "f1": "F1",
    "top1": "top-1",
    "nearest_top1": "nearest top-1",
    "nearest_top5": "nearest top-5",
}


def printable(text: str) -> str:
    """Control characters spelt out, so that users' text cannot move a cursor or reverse a line."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def words(name: str) -> str:
    """A key of the record, as it is read."""
    return _METRICS.get(name, name.replace("_", " "))


def number(value: float, digits: int = 2) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"


def rounded_up(bound: float) -> str:
    """To two digits, and never below the bound."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(f'{bound:.9g}')):g}"


def with_interval(figure: Figure | None, digits: int = 2) -> str:
    if not figure:
        return "–"
    return "{} [{}, {}]".format(*(number(figure[key], digits) for key in ("value", "low", "high")))


def per_hundred(share: float) -> str:
    """Never rounded to none or to all, unless it is."""
    count = 100 * share
    if 0 < abs(count) < 0.1 or 99.5 <= count < 100:
        return f"{count:.1g}" if count < 1 else f"{min(count, 99.9):.1f}"
    return f"{count:,.0f}" if abs(count) >= 9.95 else f"{count + 0.0:.1f}".removesuffix(".0")


def plain(value: Any) -> str:
    """Any JSON value on one line."""
    if isinstance(value, dict):
        return "; ".join(f"{words(key)} {plain(each)}" for key, each in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(plain, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return "unknown" if value is None else value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """With a full stop, and a capital unless it starts with a spec or an option."""
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?")) else f"{text}."


def lowered(title: str) -> str:
    """A title as part of a sentence."""
    return title[:1].lower() + title[1:]
