"""The strongest general time-series classifiers, from aeon, with its default settings.

aeon's ridge classifiers answer only 0 or 1, which would lower their AUC. So each is put together here from the same
transforms and the same estimator, and scored by its margin.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from audit.contracts import Attack, Knowledge, param
from audit.data.readings import Floats, Readings
from audit.errors import NotApplicable

Transform = Callable[[Floats], Floats]  # from home × 1 × time to home × feature
RIDGE_PENALTIES = np.logspace(-3, 3, 10)
BATCH_HOMES = 16  # Hydra holds 512 numbers for each reading
MULTIROCKET_FEATURES = 49_728
WEEK_DAYS = 7


class Peer(Attack):
    """A transform that needs no labels, and a classifier on its features."""

    view: str = param("series", "All the readings in a row, or the home's mean week.", choices=("series", "week"))

    transform_: Transform
    model_: Any
    known_: dict[bytes, Floats]  # features, by the series that they are of

    def transform(self, series: Floats, seed: int) -> Transform:
        """The transform, fitted to these series."""
        raise NotImplementedError

    def classifier(self, seed: int) -> Any:
        return RidgeClassifierCV(RIDGE_PENALTIES)

    def check(self, release: Readings, secret: str) -> None:
        if release.days < WEEK_DAYS or release.slots < 2:
            raise NotApplicable("it takes a week of readings, at least two a day")

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Any, Knowledge]]) -> None:
        """The transform is most of the work, and an attacker may study the release, so the folds share it."""
        shared: dict[Readings, tuple[Transform, dict[bytes, Floats]]] = {}
        for attack, knowledge in jobs:
            if (release := knowledge.release) not in shared:
                shared[release] = attack.transform(attack._series(release), int(knowledge.rng.integers(2**31))), {}
            attack.transform_, attack.known_ = shared[release]
            rows, labels = knowledge.labelled()
            model = attack.classifier(int(knowledge.rng.integers(2**31)))
            attack.model_ = model.fit(attack._features(release.take(rows)), labels)
            knowledge.progress(1)

    def fit(self, knowledge: Knowledge) -> Self:
        self.fit_many([(self, knowledge)])
        return self

    def detect(self, release: Readings) -> Floats:
        features = self._features(release)
        if hasattr(self.model_, "predict_proba"):
            return self.model_.predict_proba(features)[:, 1]
        return 0.5 + np.arctan(self.model_.decision_function(features)) / np.pi

    def _series(self, release: Readings) -> Floats:
        kw = release.filled_kw()
        if self.view == "week":
            kw = np.stack([kw[:, day::WEEK_DAYS].mean(1) for day in range(WEEK_DAYS)], 1)
        return kw.reshape(len(kw), 1, -1)

    def _features(self, release: Readings) -> Floats:
        series = self._series(release)
        new = series[[each.tobytes() not in self.known_ for each in series]]
        for start in range(0, len(new), BATCH_HOMES):
            batch = new[start : start + BATCH_HOMES]
            self.known_.update(zip(map(np.ndarray.tobytes, batch), self.transform_(batch), strict=True))
        return np.array([self.known_[each.tobytes()] for each in series])


class MiniRocket(Peer):
    """MiniRocket (Dempster, Schmidt and Webb, 2021): a ridge classifier on 10,000 fixed convolutions."""

    name = "minirocket"

    def transform(self, series: Floats, seed: int) -> Transform:
        from aeon.transformations.collection import convolution_based

        return convolution_based.MiniRocket(random_state=seed).fit(series).transform

    def classifier(self, seed: int) -> Any:
        return make_pipeline(StandardScaler(with_mean=False), super().classifier(seed))


class MultiRocketHydra(Peer):
    """MultiRocket (Tan and others, 2022) joined with Hydra (Dempster, Schmidt and Webb, 2023)."""

    name = "multirocket-hydra"

    def transform(self, series: Floats, seed: int) -> Transform:
        from aeon.transformations.collection.convolution_based import HydraTransformer, MultiRocket

        parts = [kind(random_state=seed).fit(series) for kind in (MultiRocket, HydraTransformer)]
        return lambda batch: np.hstack([np.asarray(part.transform(batch)) for part in parts])

    def classifier(self, seed: int) -> Any:
        scalers = make_column_transformer((StandardScaler(), slice(MULTIROCKET_FEATURES)), remainder=_CountScaler())
        return make_pipeline(scalers, super().classifier(seed))


class _CountScaler(TransformerMixin, BaseEstimator):
    """aeon's scaler for Hydra's sparse counts, as a step of a pipeline."""

    def fit(self, counts: Floats, labels: object = None) -> Self:
        import torch
        from aeon.classification.convolution_based._hydra import _SparseScaler

        self.scaler_ = _SparseScaler()
        self.scaler_.fit(torch.from_numpy(counts))
        return self

    def transform(self, counts: Floats) -> Floats:
        import torch

        return self.scaler_.transform(torch.from_numpy(counts)).numpy()


class Quant(Peer):
    """QUANT (Dempster, Schmidt and Webb, 2024): extremely randomised trees on the quantiles of fixed intervals."""

    name = "quant"

    def transform(self, series: Floats, seed: int) -> Transform:
        from aeon.transformations.collection.interval_based import QUANTTransformer

        return QUANTTransformer().fit(series).transform

    def classifier(self, seed: int) -> Any:
        return ExtraTreesClassifier(200, max_features=0.1, criterion="entropy", random_state=seed)
