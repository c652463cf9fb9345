"""Logistic regression that trusts its examples only as far as they deserve, be they ten or ten thousand."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from audit.readings import Floats

PRIOR_SDS = (0.003, 0.03, 0.1, 0.3, 1, 3)
LIMIT_SDS = 5


def fit_correction(features: Floats, answers: Floats, logits: Floats, spreads: Floats) -> Floats:
    """A rule for what to add to `logits`, which assume even odds, to predict `answers` better.

    `spreads` are the features' relative prior sizes. The overall size is averaged over, each weighted by its
    evidence (Laplace's approximation), so answers that the features do not explain leave the logits as they are.
    """
    centre, scale = features.mean(0), features.std(0) + 1e-3
    inputs = _inputs(features, centre, scale) * np.append(spreads, 1)
    share = (answers.sum() + 0.5) / (len(answers) + 1)
    fits = [_most_probable(inputs * sd, answers, logits + np.log(share / (1 - share))) for sd in PRIOR_SDS]
    chances = softmax([evidence for _, evidence in fits])
    weights = (chances * PRIOR_SDS) @ np.array([weights for weights, _ in fits]) * np.append(spreads, 1)
    return np.stack([np.append(centre, 0), np.append(scale, 1), weights])


def no_correction(features: int) -> Floats:
    return np.outer([0, 1, 0], np.ones(features + 1))


def correction(rule: Floats, features: Floats) -> Floats:
    centre, scale, weights = rule
    return _inputs(features, centre[:-1], scale[:-1]) @ weights


def _inputs(features: Floats, centre: Floats, scale: Floats) -> Floats:
    return np.column_stack([((features - centre) / scale).clip(-LIMIT_SDS, LIMIT_SDS), np.ones(len(features))])


def _most_probable(inputs: Floats, answers: Floats, offsets: Floats) -> tuple[Floats, float]:
    """The weights under a standard normal prior, and the log evidence."""

    def cost(weights: Floats) -> tuple[float, Floats]:
        logits = offsets + inputs @ weights
        value = (np.logaddexp(0, logits) - answers * logits).sum() + weights @ weights / 2
        return value, (expit(logits) - answers) @ inputs + weights

    best = minimize(cost, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B")
    chance = expit(offsets + inputs @ best.x)
    curvature = (inputs.T * chance * (1 - chance)) @ inputs + np.eye(len(best.x))
    return best.x, -best.fun - np.linalg.slogdet(curvature)[1] / 2
