"""`trees`: an attack on any yes/no fact about a home."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from attacks.arrays.row_cache import RowCache
from attacks.trees.ensemble import Ensemble
from attacks.trees.examples import Described
from attacks.trees.features import describe_once
from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import Floats, Readings


class Trees(Attack):
    """Tree ensembles on about a thousand features of each home. Learns any label column."""

    name = "trees"
    runs_in_worker = True
    why_not_private = "trees are grown, not trained by gradient steps"
    trees: int = param(200, "Trees in the forest.", low=1, high=5000)

    ensemble_: Ensemble
    usual_share_: float
    cache_: RowCache

    def fit(self, knowledge: Knowledge) -> Self:
        self.fit_many([(self, knowledge)])
        return self

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Any, Knowledge]]) -> None:
        """Folds share a release, so its rows are described once, for fitting and for scoring."""
        for release in dict.fromkeys(knowledge.release for _, knowledge in jobs):
            sharing = [(attack, knowledge) for attack, knowledge in jobs if knowledge.release is release]
            cache = RowCache()
            described = Described(release, [knowledge for _, knowledge in sharing], cache)
            for attack, knowledge in sharing:
                attack.cache_ = cache
                attack.usual_share_ = float(knowledge.labelled()[1].mean())
                attack.ensemble_ = Ensemble.fitted(described.examples(knowledge), attack.trees, knowledge.rng)
                knowledge.progress(1)

    def detect(self, release: Readings) -> Floats:
        shares = self.ensemble_.predict(describe_once(self.cache_, release, np.arange(len(release))))
        return self._score(shares)

    def _score(self, shares: Any) -> Any:
        # A row that tells nothing gets 0.5 in every fold, whatever the fold's share of owners.
        return np.round(0.5 + np.tanh(2 * (shares - self.usual_share_)) / 2, 6)

    @property
    def threshold(self) -> float:
        """Halfway between the usual share of owners and even odds, so that a rare secret is flagged at all."""
        return float(self._score((self.usual_share_ + 0.5) / 2))

    def state(self) -> State:
        return vars(self.ensemble_) | {"usual_share": np.array(self.usual_share_)}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.usual_share_, self.cache_ = float(state["usual_share"]), RowCache()
        self.ensemble_ = Ensemble(**{name: each for name, each in state.items() if name != "usual_share"})
        return self
