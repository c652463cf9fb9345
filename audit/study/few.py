"""The few whom a share of the fleet would hide: its largest and its most unusual homes, by their raw readings."""

import numpy as np

from audit.data.readings import Fleet, Floats, Ints, Readings, blocks
from audit.scoring.few import HANDFUL

FLEET_SHARE = 0.01
SAMPLE_SHARE = 0.05  # of a sample, at most, so that they do not sway the figures of the rest
PARTS_OF_DAY = 4
SMALL_KW = 0.05  # below this, differences in load are no trait


def choose_the_few(fleet: Fleet, sampled: int) -> dict[str, Ints]:
    """The rows of the `largest` and of the `most unusual` homes, the most extreme first."""
    count = min(FLEET_SHARE * len(fleet.ids), SAMPLE_SHARE * sampled)
    count = min(max(HANDFUL, int(count)), sampled // 4)
    traits = np.concatenate([_traits(block) for block in blocks(fleet)])
    low, usual, high = np.quantile(traits, [0.1, 0.5, 0.9], axis=0)
    oddness = np.linalg.norm((traits - usual) / np.maximum(high - low, 0.1), axis=1)
    extremes = {"largest": traits[:, 0], "most unusual": oddness}
    return {name: np.argsort(-values, kind="stable")[:count] for name, values in extremes.items()}


def _traits(block: Readings) -> Floats:
    """Home × trait. The first is its size, in which export counts too."""
    gaps = np.isnan(block.kwh)
    kw = np.where(gaps, 0, block.kwh) / np.float32(block.interval_hours)
    flat, profile = kw.reshape(len(kw), -1), kw.mean(1)
    size_kw = np.abs(flat).mean(1)
    loads_kw = [
        flat.max(1),
        flat.min(1),
        np.abs(np.diff(flat, prepend=flat[:, :1])).mean(1),
        kw.mean(2).std(1),
        *(part.mean(1) for part in np.array_split(profile, min(PARTS_OF_DAY, block.slots), 1)),
    ]
    shapes = [np.arcsinh(each / (size_kw + SMALL_KW)) for each in loads_kw]
    return np.stack([np.arcsinh(size_kw / SMALL_KW), *shapes, gaps.mean((1, 2))], 1)
