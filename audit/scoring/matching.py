"""Matching known homes to released rows, a block of distances at a time, so that memory stays linear."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from audit.contracts.compiled import compiled
from audit.contracts.identify import Points
from audit.data.readings import Floats, Ints
from audit.runtime.threads import map_in_threads

BLOCK_PAIRS = 8_000_000
ROWS_PER_THREAD = 512  # their shortlists stay in the cache
SHORTLIST = 48  # homes that each row may be matched to; more gain next to nothing
MAX_SHORTLISTED_PAIRS = 2_000_000  # so a very large release gets shorter lists
MIN_GPU_PRODUCTS = 10**10  # fewer take a CPU less time than a GPU needs to start
DOUBLE_PRECISION_UP_TO = 128  # coordinates; with so few, one watt-hour can be all that parts two homes


@dataclass(frozen=True, eq=False)
class Credits:
    """For each known home, the chance that it is found. A tie among n rows counts 1 / n."""

    nearest: Floats
    top5: Floats
    one_to_one: Floats


def match(known: Points, released: Floats, true_rows: Ints, device: str = "cpu") -> Credits:
    """Nearest neighbours, and the best one-to-one matching within each row's shortlist of nearest homes."""
    dtype = np.float64 if released.shape[1] <= DOUBLE_PRECISION_UP_TO else np.float32
    released = np.asarray(released, dtype)
    released_norms = _squared_lengths(released)

    length = min(len(known), SHORTLIST, 4 + MAX_SHORTLISTED_PAIRS // len(released))
    short_homes, short_distances = np.zeros((len(released), length), np.int32), np.full((len(released), length), np.inf)
    own, closer, tied = np.empty((3, len(known)))
    step = max(1, BLOCK_PAIRS // max(len(released), released.shape[1]))
    products = _products_with(released, device if len(known) * released.size >= MIN_GPU_PRODUCTS else "cpu")
    for start in range(0, len(known), step):
        block = slice(start, start + step)
        points: Floats = np.asarray(known[block], dtype)
        norms = _squared_lengths(points), released_norms
        distances = products(-2 * points)
        own[block], closer[block], tied[block] = _rank(distances, *norms, true_rows[block])
        merge = partial(_shortlist, distances, start, short_homes, short_distances)
        list(map_in_threads(merge, range(0, len(released), ROWS_PER_THREAD)))

    matched = _matched_distances(short_homes, short_distances, len(known))
    return Credits((closer == 0) / tied, ((5 - closer) / tied).clip(0, 1), (matched == own) / tied)


def _squared_lengths(points: Floats) -> Floats:
    lengths: Floats = np.einsum("ij,ij->i", points, points)
    if not np.isfinite(lengths).all():
        raise ValueError("The attack gave coordinates that are not finite.")
    return lengths


def _products_with(released: Floats, device: str) -> Callable[[Floats], Floats]:
    """A function from points to their products with each released row. With long series that is most of the work."""
    if device == "cpu":
        return lambda points: points @ released.T
    import torch

    held = torch.tensor(released, device=device)
    return lambda points: (torch.from_numpy(points).to(device) @ held.T).cpu().numpy()


@compiled()
def _rank(products: Floats, known_norms: Floats, released_norms: Floats, true_rows: Ints) -> Floats:
    """For each home, the distance to its own row, and how many rows are closer and as close.

    The home × row `products` become squared distances on the way, while each home's are in the cache.
    """
    found = np.empty((3, len(products)))
    for home, distances in enumerate(products):
        for row in range(len(distances)):
            distances[row] = distances[row] + released_norms[row] + known_norms[home]
        own, closer, tied = distances[true_rows[home]], 0, 0
        for row in range(len(distances)):
            closer += distances[row] < own
            tied += distances[row] == own
        found[0, home], found[1, home], found[2, home] = own, closer, tied
    return found


@compiled()
def _shortlist(distances: Floats, first_home: int, homes: Ints, kept: Floats, first_row: int) -> None:
    """Merge a home × row block into some rows' nearest homes, which stay sorted."""
    farthest = kept[first_row : first_row + ROWS_PER_THREAD, -1].copy()
    for home in range(distances.shape[0]):
        for place in range(len(farthest)):
            row = first_row + place
            distance = distances[home, row]
            if distance < farthest[place]:
                at = kept.shape[1] - 1
                while at and kept[row, at - 1] > distance:
                    kept[row, at], homes[row, at] = kept[row, at - 1], homes[row, at - 1]
                    at -= 1
                kept[row, at], homes[row, at] = distance, first_home + home
                farthest[place] = kept[row, -1]


def _matched_distances(homes: Ints, distances: Floats, count: int) -> Floats:
    """Each home's distance to the row that it is given, or NaN if it gets none."""
    rows, length = homes.shape
    # Measured from the end of a row's own shortlist, so that the size of that row's noise drops out.
    gains = distances[:, -1:] - distances
    # Ties cannot stall the solver on whole numbers. The cap keeps a few huge homes from flattening the rest.
    best = gains[:, 0][gains[:, 0] > 0]
    typical = np.median(best) if best.size else 1
    costs = -2 - np.rint(np.minimum(gains / typical, 1e5) * 1e7)
    # A spare column for each home lets it go unmatched.
    tails = np.concatenate([homes.ravel(), np.arange(count)], dtype=np.int32)
    heads = np.concatenate([np.repeat(np.arange(rows), length), rows + np.arange(count)], dtype=np.int32)
    graph = csr_array((np.concatenate([costs.ravel(), np.full(count, -1.0)]), (tails, heads)))
    chosen = min_weight_full_bipartite_matching(graph)[1][homes] == np.arange(rows)[:, None]
    matched = np.full(count, np.nan)
    matched[homes[chosen]] = distances[chosen]
    return matched
