"""Base classes that make an attack of a scikit-learn classifier or of a torch module."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from audit.contracts import Attack, Knowledge, param
from audit.data.readings import Floats, Readings, blocks

if TYPE_CHECKING:
    import torch


class ClassifierAttack(Attack):
    """Detects a secret with a scikit-learn classifier. Give it `classifier()`, and `features()` if you like."""

    def classifier(self) -> Any:
        """A new, unfitted classifier or pipeline."""
        raise NotImplementedError(f"{self.name} needs a classifier() method.")

    def features(self, release: Readings) -> Floats:
        """A row for each home. By default, the mean and the spread of its power at each time of day."""
        kw = release.filled_kw()
        return np.hstack([kw.mean(1), kw.std(1)])

    def _features(self, release: Readings) -> Floats:
        return np.concatenate([self.features(block) for block in blocks(release)])

    def fit(self, knowledge: Knowledge) -> Self:
        rows, labels = knowledge.labelled()
        model = self.classifier()
        unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
        model.set_params(**dict.fromkeys(unseeded, int(knowledge.rng.integers(2**31))))
        self.model_ = model.fit(self._features(knowledge.release)[rows], labels)
        return self

    def detect(self, release: Readings) -> Floats:
        features = self._features(release)
        if hasattr(self.model_, "predict_proba"):
            return self.model_.predict_proba(features)[:, -1]
        return 0.5 + np.arctan(self.model_.decision_function(features)) / np.pi  # a margin of 0 is the threshold


class ModuleAttack(Attack):
    """Detects a secret with a torch module. Give it `module()`."""

    epochs: int = param(20, "Passes over the training homes.", low=1, high=10_000)
    batch_size: int = param(32, "Homes in a step.", low=2, high=100_000)
    learning_rate: float = param(1e-3, "Adam's step size.", above=0)

    def module(self, days: int, slots: int) -> "torch.nn.Module":
        """A new network that takes standardised power as home × 1 × day × slot and gives a logit for each home."""
        raise NotImplementedError(f"{self.name} needs a module() method.")

    def _logits(self, release: Readings, rows: np.ndarray) -> "torch.Tensor":
        import torch

        kw = (release.take(rows).filled_kw() - self.mean_kw_) / self.sd_kw_
        return self.module_(torch.from_numpy(kw[:, None]).to(self.device_)).reshape(len(rows))

    def _batches(self, order: np.ndarray) -> list[np.ndarray]:
        """Of nearly equal size, since batch normalisation cannot train on a last batch of one."""
        return np.array_split(order, max(1, len(order) // self.batch_size))

    def fit(self, knowledge: Knowledge) -> Self:
        import torch

        release, rng, self.device_ = knowledge.release, knowledge.rng, knowledge.device
        rows, labels = knowledge.labelled()
        sample_kw = release.take(rows[:200]).filled_kw()
        self.mean_kw_, self.sd_kw_ = float(sample_kw.mean()), float(sample_kw.std()) or 1.0
        targets = torch.tensor(labels, dtype=torch.float32, device=self.device_)
        loss = torch.nn.BCEWithLogitsLoss(pos_weight=(1 - targets).sum() / targets.sum().clamp(min=1))
        with torch.random.fork_rng(devices=[] if self.device_ == "cpu" else None):
            torch.manual_seed(int(rng.integers(2**31)))
            self.module_ = self.module(release.days, release.slots).to(self.device_).train()
            optimiser = torch.optim.Adam(self.module_.parameters(), self.learning_rate)
            for epoch in range(self.epochs):
                for batch in self._batches(rng.permutation(len(rows))):
                    optimiser.zero_grad()
                    loss(self._logits(release, rows[batch]), targets[torch.from_numpy(batch)]).backward()
                    optimiser.step()
                knowledge.progress((epoch + 1) / self.epochs)
        self.module_.eval()
        return self

    def detect(self, release: Readings) -> Floats:
        import torch

        with torch.no_grad():
            logits = [self._logits(release, rows) for rows in self._batches(np.arange(len(release)))]
        return torch.cat(logits).double().sigmoid().cpu().numpy()
