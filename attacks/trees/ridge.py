"""Ridge regression whose penalty is chosen by leaving one row out.

It gives the result of scikit-learn's `RidgeCV`, which repeats for each penalty the product that is here taken once.
"""

import numpy as np

from audit.data.readings import Floats

PENALTIES = np.logspace(1, 6, 11)


def ridge_weights(table: Floats, targets: Floats, row_weights: Floats) -> Floats:
    """A weight for each feature, and last the intercept."""
    shares, roots = row_weights / row_weights.sum(), np.sqrt(row_weights)
    centre, level = shares @ table, shares @ targets
    inputs, outputs = (table - centre) * roots[:, None], (targets - level) * roots
    variances, axes = np.linalg.eigh(inputs.T @ inputs)
    turned, shrinking = inputs @ axes, 1 / (variances[:, None] + PENALTIES)
    solutions = (outputs @ turned)[:, None] * shrinking  # axis × penalty
    leverages = np.square(turned) @ shrinking + shares[:, None]
    errors = (outputs[:, None] - turned @ solutions) / (1 - leverages).clip(1e-12)
    weights = axes @ solutions[:, np.square(errors).sum(0).argmin()]
    return np.append(weights, level - centre @ weights)
