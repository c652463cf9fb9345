"""Membership inference on a trained model."""

import numpy as np

from audit.contracts import param
from audit.contracts.model_member import ModelKnowledge, ModelMemberAttack
from audit.data.readings import Floats


class LossThreshold(ModelMemberAttack):
    """Takes the homes that a model is surest about for its training homes."""

    name = "loss-threshold"

    def member(self, knowledge: ModelKnowledge) -> Floats:
        return knowledge.confidence(knowledge.model)


class Lira(ModelMemberAttack):
    """Compares a model's confidence with that of shadow models trained with and without each home."""

    name = "lira"
    shadows: int = param(6, "Shadow models; each home is in half of them.", low=4, high=256, paper=32)

    def member(self, knowledge: ModelKnowledge) -> Floats:
        seen = knowledge.confidence(knowledge.model)
        halves = np.stack([knowledge.rng.permutation(len(seen)) % 2 == 0 for _ in range(self.shadows // 2)])
        inside = np.concatenate([halves, ~halves])
        shadows = np.stack([knowledge.confidence(model) for model in knowledge.train_more(inside)])
        return likelihood_ratio(seen, shadows, inside)


def likelihood_ratio(seen: Floats, shadows: Floats, inside: np.ndarray) -> Floats:
    """Log N(seen; in) − log N(seen; out), as Carlini et al. define it, from few model × candidate shadows.

    The variance is pooled over the homes. Each home's gap between in and out is shrunk toward the mean gap,
    by the share of the gaps' spread that so few shadows would show by chance.
    """
    mean_in, mean_out = (shadows.mean(0, where=side) for side in (inside, ~inside))
    per_side = len(shadows) / 2
    residuals = shadows - np.where(inside, mean_in, mean_out)
    variance = max(float((residuals**2).mean()) * per_side / (per_side - 1), 1e-12)
    gap = mean_in - mean_out
    trust = max(0, 1 - 2 * variance / per_side / max(float(gap.var()), 1e-12))
    gap = abs(gap.mean()) + trust * (gap - gap.mean())
    return gap * (seen - (mean_in + mean_out) / 2) / variance
