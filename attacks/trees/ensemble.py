"""Extremely randomised trees beside a ridge regression, kept as plain arrays.

The trees find sharp rules, also those that hold for a few homes only. The regression adds up many weak hints,
which trees do badly and which is all that heavy noise leaves.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from audit.readings import Floats, Ints

MAX_DEPTH = 40
RIDGE_PENALTIES = np.logspace(1, 6, 11)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Estimates the share of owners in a row from its features. The nodes of all trees are numbered through."""

    centre: Floats
    scale: Floats
    weights: Floats  # of the regression; the last is its intercept
    roots: Ints
    children: Ints  # node × 2; a leaf is its own child
    feature: Ints
    cut: Floats
    value: Floats

    @classmethod
    def fitted(cls, table: Floats, shares: Floats, weights: Floats, trees: int, rng: np.random.Generator) -> Self:
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.linear_model import RidgeCV

        known = np.where(np.isnan(table).all(0), 0, table)
        low, centre, high = np.nanquantile(known, [0.25, 0.5, 0.75], axis=0)
        scale = np.where(high > low, (high - low) / 2, np.nanmean(np.abs(known - centre), 0))
        scale[scale <= 1e-6 * np.abs(centre)] = np.inf  # constant, but for rounding
        scaled = _scaled(table, centre, scale)

        ridge = RidgeCV(RIDGE_PENALTIES).fit(scaled.astype(np.float64), shares, weights / weights.mean())
        forest = ExtraTreesRegressor(
            trees,
            max_features="sqrt",
            min_samples_leaf=2,
            max_depth=MAX_DEPTH,
            random_state=int(rng.integers(2**31)),
        ).fit(scaled, shares, weights)
        grown = [each.tree_ for each in forest.estimators_]
        sizes = [tree.node_count for tree in grown]
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in grown])
        children = np.where(
            children < 0, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None]
        )
        return cls(
            centre=centre,
            scale=scale,
            weights=np.append(ridge.coef_, ridge.intercept_),
            roots=roots,
            children=children.astype(np.int32),
            feature=np.concatenate([tree.feature for tree in grown]).clip(0).astype(np.int32),
            cut=np.concatenate([tree.threshold for tree in grown]),
            value=np.concatenate([tree.value.ravel() for tree in grown]),
        )

    def predict(self, table: Floats) -> Floats:
        scaled = _scaled(table, self.centre, self.scale)
        rows, nodes = np.arange(len(table))[:, None], np.tile(self.roots, (len(table), 1))
        for _ in range(MAX_DEPTH):
            nodes = self.children[nodes, (scaled[rows, self.feature[nodes]] > self.cut[nodes]).astype(int)]
        return (self.value[nodes].mean(1) + scaled @ self.weights[:-1] + self.weights[-1]) / 2


def _scaled(table: Floats, centre: Floats, scale: Floats) -> Floats:
    """Linear near the median and logarithmic far from it. What is unknown counts as usual."""
    return np.nan_to_num(np.arcsinh((table - centre) / scale), posinf=0, neginf=0).astype(np.float32)
