"""One home before and after each defense, as small PNG images: days across, time of day down."""

import base64
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from PIL import Image

from reports.record import CONTROL, Record, RecordError, Row, by_defense, main_score

MISSING = 255
STRETCH_DAYS = 28  # over more, a day is too thin to see
_SHADES = 15  # one more for a missing reading makes four bits a pixel
_RAMP = [(247, 250, 253), (148, 190, 222), (45, 113, 176), (9, 37, 84)]
_PALETTE = np.vstack(
    [np.transpose([np.interp(np.linspace(0, 3, _SHADES), range(4), each) for each in np.transpose(_RAMP)]), [190] * 3]
)
# Indexed by true + 2 × flagged. They differ in lightness, so they print in grey too. page.css has the same colours.
_OUTCOMES = ("idle", "missed", "false", "found")
_OUTCOME_PALETTE = np.array([(255, 255, 255), (226, 106, 0), (199, 184, 234), (23, 32, 43)])
_MARKUP_BYTES = 1500  # around a heatmap on the page


@dataclass
class Heatmap:
    """The home's readings under one defense, and how an attack fared on them."""

    secret: str
    defense: str
    members: int
    detached: bool
    days: range
    readings: str  # a data URL
    runs: str = ""  # another, of the runs that were found, missed and false
    found_by: str | None = None
    hours: dict[str, float] = field(default_factory=dict)  # of each of those three


def heatmaps(record: Record, max_bytes: int) -> tuple[list[Heatmap], int]:
    """As many as fit, taken from each secret in turn, and the number left out."""
    rows, made, size = by_defense(record), [], 0
    for each in filter(None, chain(*zip_longest(*(_draw(picture, rows) for picture in record["pictures"])))):
        size += len(each.readings) + len(each.runs) + _MARKUP_BYTES
        if size > max_bytes:
            break
        made.append(each)
    return made, sum(len(picture["heatmaps"]) for picture in record["pictures"]) - len(made)


def _draw(picture: dict[str, Any], rows: dict[str, list[Row]]) -> Iterator[Heatmap]:
    days, slots, secret = int(picture["days"]), int(picture["slots"]), picture["secret"]
    true = _unpacked(picture["true_runs"], days, slots) > 0 if picture["true_runs"] else np.zeros((slots, days), bool)
    stretch = _stretch(true)
    places = {defense: at for at, defense in enumerate([CONTROL, *(each for each in rows if each != CONTROL)])}
    for defense in sorted(picture["heatmaps"], key=lambda defense: places.get(defense, len(places))):
        stored = picture["heatmaps"][defense]
        levels = _unpacked(stored["levels"], days, int(stored["slots"]))[:, stretch]
        shades = np.rint((levels * picture["kw_per_level"] / 2).clip(0, 1) * (_SHADES - 1))
        readings = _png(np.where(levels == MISSING, _SHADES, shades), _PALETTE)
        drawn = Heatmap(secret, defense, stored["members"], stored.get("detached", False), stretch, readings)
        locating = [row for row in rows.get(defense, []) if row["secret"] == secret and row.get("found_runs")]
        if best := max(locating, key=lambda row: (main_score(row) or {}).get("value", 0), default=None):
            outcomes = (true + 2 * (_unpacked(best["found_runs"], days, slots) > 0))[:, stretch]
            drawn.runs, drawn.found_by = _png(outcomes, _OUTCOME_PALETTE), best["attack"]
            hours = np.bincount(outcomes.ravel(), minlength=len(_OUTCOMES)) * 24 / slots
            drawn.hours = {name: float(hours[_OUTCOMES.index(name)]) for name in ("found", "missed", "false")}
        elif defense == CONTROL and true.any():
            drawn.runs = _png(true[:, stretch] * _OUTCOMES.index("found"), _OUTCOME_PALETTE)
        yield drawn


def _stretch(true: np.ndarray) -> range:
    """The stretch with runs on the most days. What any attack found has no say in it."""
    length = min(STRETCH_DAYS, true.shape[1])
    start = int(np.convolve(true.any(0), np.ones(length, int), "valid").argmax())
    return range(start, start + length)


def _unpacked(packed: str, days: int, slots: int) -> np.ndarray:
    """Slot × day. No more is inflated than the picture has room for."""
    try:
        cells = zlib.decompressobj().decompress(base64.b64decode(packed), days * slots + 1)
        return np.frombuffer(cells, np.uint8).reshape(days, slots).T
    except (ValueError, zlib.error):
        raise RecordError("A picture in the record is damaged.") from None


def _png(pixels: np.ndarray, palette: np.ndarray) -> str:
    image, file = Image.fromarray(pixels.astype(np.uint8)), io.BytesIO()
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
