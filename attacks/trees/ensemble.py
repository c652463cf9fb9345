"""Extremely randomised trees beside a ridge regression, kept as plain arrays.

The trees find sharp rules, also those that hold for a few homes only. The regression adds up many weak hints,
which trees do badly and which is all that heavy noise leaves.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from attacks.arrays.points import quantiles
from attacks.trees.examples import TrainingTable
from attacks.trees.ridge import ridge_weights
from audit.data.readings import Floats, Ints

MAX_DEPTH = 40
FOREST_WEIGHT = 0.6
KNOT_SCORES = np.linspace(-3, 3, 25)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Estimates the share of owners in a row from its features. The nodes of all trees are numbered through."""

    knots: Floats  # feature × the values that have the normal scores KNOT_SCORES
    weights: Floats  # of the regression; the last is its intercept
    roots: Ints
    children: Ints  # node × 2; a leaf is its own child
    feature: Ints
    cut: Floats  # the threshold of the split, under the name that model files give it
    value: Floats

    @classmethod
    def fitted(cls, examples: TrainingTable, trees: int, rng: np.random.Generator) -> Self:
        from sklearn.ensemble import ExtraTreesRegressor

        knots = quantiles(examples.table.T, ndtr(KNOT_SCORES))
        scores, shares, homes = _normal_scores(examples.table, knots), examples.shares, examples.homes
        # The ridge picks its penalty by leaving one row out, which parts of the same row would fool.
        whole = examples.whole
        weights = ridge_weights(scores[whole].astype(float), shares[whole], homes[whole] / homes.mean())
        forest = ExtraTreesRegressor(
            trees,
            max_features="sqrt",
            min_samples_leaf=max(3, len(shares) // 600),
            max_depth=MAX_DEPTH,
            n_jobs=-1,
            random_state=int(rng.integers(2**31)),
        ).fit(scores, shares, homes)

        grown = [each.tree_ for each in forest.estimators_]
        sizes = [tree.node_count for tree in grown]
        roots = np.cumsum(sizes) - sizes
        within = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in grown])
        children = np.where(within < 0, np.arange(len(within))[:, None], within + np.repeat(roots, sizes)[:, None])
        return cls(
            knots=knots,
            weights=weights,
            roots=roots,
            children=children.astype(np.int32),
            feature=np.concatenate([tree.feature for tree in grown]).clip(0).astype(np.int32),
            cut=np.concatenate([tree.threshold for tree in grown]),
            value=np.concatenate([tree.value.ravel() for tree in grown]),
        )

    def predict(self, table: Floats) -> Floats:
        scores = _normal_scores(table, self.knots)
        rows, nodes = np.arange(len(table))[:, None], np.tile(self.roots, (len(table), 1))
        for _ in range(MAX_DEPTH):
            nodes = self.children[nodes, (scores[rows, self.feature[nodes]] > self.cut[nodes]).astype(int)]
        regression = scores @ self.weights[:-1] + self.weights[-1]
        return FOREST_WEIGHT * self.value[nodes].mean(1) + (1 - FOREST_WEIGHT) * regression


def _normal_scores(table: Floats, knots: Floats) -> Floats:
    """Each feature bent to a normal distribution. What is unknown counts as usual."""
    columns = [
        # From both sides, so that a value shared by many knots lands in their middle.
        (np.interp(values, own, KNOT_SCORES) - np.interp(-values, -own[::-1], KNOT_SCORES)) / 2
        for values, own in zip(table.T, knots, strict=True)
    ]
    return np.nan_to_num(np.column_stack(columns)).astype(np.float32)
