"""Which homes are scored in which fold. No home, and no group that shares a sum, is on both sides."""

import numpy as np

from audit.data.readings import Ints
from audit.data.seeds import generator
from audit.study.study import Case


def home_folds(case: Case, folds: int, seed: int) -> Ints:
    """Homes dealt out in turn, class by class, so that every fold has its share of each."""
    classes = np.nan_to_num(case.truth.labels, nan=2)
    order = generator(seed, "folds").permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    return np.argsort(order) % folds


def grouping_order(case: Case, folds: int, seed: int) -> Ints:
    """A random order of the whole fleet, fold after fold, so that few groups cut from it straddle folds."""
    position = generator(seed, "groups").random(len(case.fleet.ids))
    if case.secret is not None:
        position[case.rows] = (position[case.rows] + home_folds(case, folds, seed)) / folds
    return np.argsort(position)


def group_folds(row_of_home: Ints, usual_folds: Ints, folds: int) -> Ints:
    """Whole groups in each fold, as near as that allows to the split that the other rows use."""
    _, group, sizes = np.unique(row_of_home, return_inverse=True, return_counts=True)
    order = np.argsort(np.bincount(group, usual_folds) / sizes, kind="stable")
    middle = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(row_of_home)
    _, fold = np.unique((middle * folds).astype(int), return_inverse=True)  # few groups make fewer folds
    return fold[np.argsort(order)][group]
