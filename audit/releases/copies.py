"""Finding real days in a release, exact or lightly jittered, on any row and date and from any hour.

A stretch counts as a copy only if chance cannot explain it: it has many different values, it lies far nearer to the
real day than that day's own readings lie to each other, and no other home has a day that is nearly as close.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audit.data.readings import Fleet, Floats, Ints, Readings, block_rows
from audit.scoring.rows import Few

CELLS = 24  # in a stretch at least, so that coarse readings take several days
MIN_CELLS = 12
MIN_VALUES = 8  # different ones; a flat day, or one of a few steps, could be anyone's
NEARNESS = 0.15  # of the day's usual step from one reading to the next
CHANCE = 1e-16  # that two unrelated stretches lie that near; it lowers NEARNESS for short ones
APART = 3.0  # times as far as the copy, that another home's day must lie
SMALL_KW = 0.05  # distances are between logarithms, so that one large load cannot make two days alike
MAX_REAL, MAX_RELEASED = 400_000, 100_000  # stretches, beyond which a sample is searched
PARTS = 8  # the search goes by the means of this many parts of a stretch
NEIGHBOURS = 6
BATCH = 10_000


def copied_homes(real: Fleet, release: Readings, rng: np.random.Generator) -> Ints:
    """The homes of which the release holds a copied stretch."""
    from scipy.spatial import KDTree

    slots = min(real.slots, release.slots)
    cells = min(max(slots, CELLS), real.days * slots, release.days * slots)
    if cells < MIN_CELLS or not len(release):
        return np.empty(0, int)
    known, home = _stretches(real, slots, cells, slots, MAX_REAL, rng)
    # From midnight, and from any hour, for a release whose days or clock were shifted.
    shown = np.concatenate([_stretches(release, slots, cells, stride, MAX_RELEASED, rng)[0] for stride in (slots, 1)])
    if not len(known) or not len(shown):
        return np.empty(0, int)
    reach = min(NEARNESS, CHANCE ** (1 / cells)) * np.median(np.abs(np.diff(known)), 1)
    reach = np.maximum(reach, 1e-5)  # for rounding

    tree, copied = KDTree(_outline(known)), []
    # The distance between outlines, over the root of PARTS, is at most about that between stretches.
    bound = np.quantile(reach, 0.9) * np.sqrt(PARTS)
    shown = shown[np.isfinite(tree.query(_outline(shown), distance_upper_bound=bound)[0])]
    for part in np.split(shown, range(BATCH, len(shown), BATCH)):
        near = tree.query(_outline(part), list(range(1, min(NEIGHBOURS, len(known)) + 1)), eps=1)[1]
        distances = np.sqrt(np.square(known[near] - part[:, None]).mean(2))
        best, nearest = near[np.arange(len(near)), distances.argmin(1)], distances.min(1)
        to_others = np.where(home[near] == home[best, None], np.inf, distances).min(1)
        copied.append(home[best[(nearest <= reach[best]) & (to_others > APART * nearest + 1e-5)]])
    return np.unique(np.concatenate(copied))


def copies_found(real: Fleet, release: Readings, rng: np.random.Generator) -> Few:
    """The same as a finding. One copy is a leak."""
    found = len(copied_homes(real, release, rng))
    text = "no copy of a real day was found in the release"
    if found:
        text = f"real days of at least {found:,} of {len(real.ids):,} homes are copied into the release"
    return Few(text=text, whom="copied", homes=len(real.ids), found=found, p_value=float(not found), leaks=bool(found))


def _stretches(
    fleet: Fleet, slots: int, cells: int, stride: int, most: int, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Stretch × cell on a logarithmic scale, and each one's row. Only whole and varied ones are kept."""
    each_row = (fleet.days * slots - cells) // stride + 1
    count = len(fleet.ids) * each_row
    rows, starts = np.divmod(np.sort(rng.choice(count, min(count, most), replace=False)), each_row)
    stretches, kept_rows = [], []
    for block in block_rows(fleet):
        readings, chosen = fleet.take(block).resampled(slots), slice(*np.searchsorted(rows, [block[0], block[-1] + 1]))
        windows = sliding_window_view(readings.kwh.reshape(len(block), -1), cells, 1)[:, ::stride]
        kwh = windows[rows[chosen] - block[0], starts[chosen]]
        ordered_wh = np.sort(np.rint(1000 * kwh))
        values = 1 + np.count_nonzero(ordered_wh[:, 1:] != ordered_wh[:, :-1], 1)
        kept = np.isfinite(kwh).all(1) & (values >= MIN_VALUES)
        stretches.append(np.arcsinh(kwh[kept] / np.float32(SMALL_KW * readings.interval_hours)))
        kept_rows.append(rows[chosen][kept])
    return np.concatenate(stretches), np.concatenate(kept_rows)


def _outline(stretches: Floats) -> Floats:
    return np.stack([part.mean(1) for part in np.array_split(stretches, PARTS, 1)], 1)
