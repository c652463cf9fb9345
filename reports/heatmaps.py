"""One home before and after each defense, as small PNG images: days across, time of day down."""

import base64
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from PIL import Image

from reports.record import Record, RecordError, Row, by_defense, main_score

MISSING = 255
_SHADES = 15  # one more for a missing reading makes four bits a pixel
_RAMP = [(247, 250, 253), (148, 190, 222), (45, 113, 176), (9, 37, 84)]
_PALETTE = np.vstack(
    [np.transpose([np.interp(np.linspace(0, 3, _SHADES), range(4), each) for each in np.transpose(_RAMP)]), [190] * 3]
)
_OVERLAY_PALETTE = np.array([(0, 0, 0), (255, 150, 20), (0, 0, 0)])  # clear, found, outline of the truth
_OVERLAY_PX = (192, 640)
_MARKUP_BYTES = 1000  # around a heatmap on the page


@dataclass
class Heatmap:
    secret: str
    defense: str
    members: int
    readings: str  # a data URL
    runs: str  # another to lay over it, or empty
    found_by: str | None


def heatmaps(record: Record, max_bytes: int) -> tuple[list[Heatmap], int]:
    """As many as fit, taken from each secret in turn, and the number left out."""
    rows, made, size = by_defense(record), [], 0
    for each in filter(None, chain(*zip_longest(*(_draw(picture, rows) for picture in record["pictures"])))):
        size += len(each.readings) * (2 if each.runs else 1) + len(each.runs) + _MARKUP_BYTES
        if size > max_bytes:
            break
        made.append(each)
    return made, sum(len(picture["heatmaps"]) for picture in record["pictures"]) - len(made)


def _draw(picture: dict[str, Any], rows: dict[str, list[Row]]) -> Iterator[Heatmap]:
    days, slots, secret = int(picture["days"]), int(picture["slots"]), picture["secret"]
    true = _unpacked(picture["true_runs"], days, slots) > 0 if picture["true_runs"] else None
    for defense, heatmap in picture["heatmaps"].items():
        levels = _unpacked(heatmap["levels"], days, int(heatmap["slots"]))
        shades = np.rint((levels * picture["kw_per_level"] / 2).clip(0, 1) * (_SHADES - 1))
        readings = _png(np.where(levels == MISSING, _SHADES, shades), _PALETTE)
        locating = [row for row in rows.get(defense, []) if row["secret"] == secret and row.get("found_runs")]
        best = max(locating, key=lambda row: (main_score(row) or {}).get("value", 0), default=None)
        found = _unpacked(best["found_runs"], days, slots) > 0 if best else None
        finder = best["attack"] if best else None
        yield Heatmap(secret, defense, heatmap["members"], readings, _overlay(true, found), finder)


def _unpacked(packed: str, days: int, slots: int) -> np.ndarray:
    """Slot × day. No more is inflated than the picture has room for."""
    try:
        cells = zlib.decompressobj().decompress(base64.b64decode(packed), days * slots + 1)
        return np.frombuffer(cells, np.uint8).reshape(days, slots).T
    except (ValueError, zlib.error):
        raise RecordError("A picture in the record is damaged.") from None


def _overlay(true: np.ndarray | None, found: np.ndarray | None) -> str:
    """Found runs are filled and true ones outlined, so that they differ without colour too."""
    if true is None and found is None:
        return ""
    pixels = np.zeros(_OVERLAY_PX, np.uint8) if found is None else _stretched(found).astype(np.uint8)
    if true is not None:
        on = np.pad(_stretched(true), 1)
        inner = on[:-2, 1:-1] & on[2:, 1:-1] & on[1:-1, :-2] & on[1:-1, 2:]
        pixels[on[1:-1, 1:-1] & ~inner] = 2
    return _png(pixels, _OVERLAY_PALETTE, transparency=bytes([0, 200, 255]))


def _stretched(cells: np.ndarray) -> np.ndarray:
    down, across = (np.arange(px) * size // px for px, size in zip(_OVERLAY_PX, cells.shape, strict=True))
    return cells[down][:, across]


def _png(pixels: np.ndarray, palette: np.ndarray, **options: Any) -> str:
    image, file = Image.fromarray(pixels.astype(np.uint8)), io.BytesIO()
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(file, "PNG", **options)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
