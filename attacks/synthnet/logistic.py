"""Logistic regression that trusts its examples only as far as they deserve, be they ten or ten thousand."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from audit.data.readings import Floats

PRIOR_SDS = np.array([0.005, 0.015, 0.05, 0.15, 0.5, 1.5])
LIMIT_SDS = 5
USUAL_DISTANCE = 2  # a mean of squared standard scores


def fit_correction(features: Floats, answers: Floats, logits: Floats) -> Floats:
    """A rule for what to add to `logits`, which assume even odds, to predict `answers` better.

    It is an average over sizes of the weights, each counted by its evidence (Laplace's approximation) and the
    larger ones thought less likely. So answers that the features do not explain leave the logits as they are.
    """
    centre, scale = features.mean(0), features.std(0) + 1e-3
    inputs, share = _inputs(features, centre, scale), (answers.sum() + 0.5) / (len(answers) + 1)
    weights, evidence = zip(
        *(_most_probable(inputs * sd, answers, logits + logit(share)) for sd in PRIOR_SDS), strict=True
    )
    chances = softmax(evidence - np.log(PRIOR_SDS))
    return np.stack([np.append(centre, 0), np.append(scale, 1), (chances * PRIOR_SDS) @ np.array(weights)])


def no_correction(features: int) -> Floats:
    """The rule that adds nothing."""
    return np.outer([0, 1, 0], np.ones(features + 1))


def correction(rule: Floats, features: Floats) -> Floats:
    """What a rule adds to the logit of each row."""
    centre, scale, weights = rule
    return _inputs(features, centre[:-1], scale[:-1]) @ weights


def familiarity(rule: Floats, features: Floats) -> Floats:
    """1 for rows like those that the rule was fitted on, and towards 0 for others, of which it knows nothing."""
    centre, scale, _ = rule
    distance = np.square((features - centre[:-1]) / scale[:-1]).mean(1)
    return USUAL_DISTANCE / np.maximum(distance, USUAL_DISTANCE)


def _inputs(features: Floats, centre: Floats, scale: Floats) -> Floats:
    """Standardised, and with a constant so large that the intercept is freer than any weight."""
    standard = ((features - centre) / scale).clip(-LIMIT_SDS, LIMIT_SDS)
    return np.column_stack([standard, np.full(len(features), LIMIT_SDS)])


def _most_probable(inputs: Floats, answers: Floats, offsets: Floats) -> tuple[Floats, float]:
    """The weights under a standard normal prior, and the log evidence."""

    def cost(weights: Floats) -> tuple[float, Floats]:
        logits = offsets + inputs @ weights
        value = (np.logaddexp(0, logits) - answers * logits).sum() + weights @ weights / 2
        return float(value), (expit(logits) - answers) @ inputs + weights

    best = minimize(cost, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B")
    chance = expit(offsets + inputs @ best.x)
    curvature = (inputs.T * chance * (1 - chance)) @ inputs + np.eye(len(best.x))
    return best.x, -best.fun - np.linalg.slogdet(curvature)[1] / 2
