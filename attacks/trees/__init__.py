"""`trees`: an attack on any yes/no fact about a home."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from attacks.trees.ensemble import Ensemble
from attacks.trees.features import describe
from audit.contracts import Attack, Knowledge, State, param
from audit.readings import Floats, Readings


class Trees(Attack):
    """Tree ensembles on several hundred features of each home. Learns any label column."""

    name = "trees"
    why_not_private = "trees are grown, not trained by gradient steps"
    trees: int = param(200, "Trees in the forest.", low=1, high=5000)

    def fit(self, knowledge: Knowledge) -> Self:
        self.fit_many([(self, knowledge)])
        return self

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Any, Knowledge]]) -> None:
        """Folds share a release, so its rows are described once."""
        for release in dict.fromkeys(knowledge.release for _, knowledge in jobs):
            sharing = [(attack, knowledge) for attack, knowledge in jobs if knowledge.release is release]
            rows = np.unique(np.concatenate([knowledge.labelled()[0] for _, knowledge in sharing]))
            table = describe(release, rows)
            for attack, knowledge in sharing:
                attack._learn(table[np.isin(rows, knowledge.labelled()[0])], knowledge)
                knowledge.progress(1)

    def _learn(self, table: Floats, knowledge: Knowledge) -> None:
        rows, labels = knowledge.labelled()
        _, row_of_home, homes = np.unique(rows, return_inverse=True, return_counts=True)
        shares = np.bincount(row_of_home, labels) / homes
        self.usual_share_ = float(labels.mean())
        self.ensemble_ = Ensemble.fitted(table, shares, homes, self.trees, knowledge.rng)

    def detect(self, release: Readings) -> Floats:
        shares = self.ensemble_.predict(describe(release, np.arange(len(release))))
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
        self.usual_share_ = float(state["usual_share"])
        self.ensemble_ = Ensemble(**{name: each for name, each in state.items() if name != "usual_share"})
        return self
