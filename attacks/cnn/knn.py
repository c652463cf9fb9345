"""The pool CNN's features under another classifier."""

from typing import Any, Self

import torch

from attacks.arrays.neighbours import vote
from attacks.cnn.attack import PoolCnn
from audit.contracts import Knowledge, State, param
from audit.data.readings import Floats, Readings


class CnnKnn(PoolCnn):
    """Nearest neighbours, or another classifier, on the features of the pool CNN."""

    name = "cnn-knn"
    trains_privately = False
    why_not_private = "it keeps its training homes' features, which no training rule protects"

    classifier: str = param("knn", "What classifies the features.", choices=("knn", "logistic", "svm", "forest"))
    neighbours: int = param(5, "Neighbours that vote, for knn.", low=1)

    def _use_network(self, knowledge: Knowledge) -> None:
        rows, labels = knowledge.labelled()
        self._learn(self._evaluate(knowledge.release.take(rows))[0], torch.from_numpy(labels))

    def _learn(self, features: torch.Tensor, labels: torch.Tensor) -> None:
        self.features_, self.labels_ = features, labels.to(features.device)
        if self.classifier != "knn":
            self.model_ = _scikit(self.classifier).fit(features.cpu().numpy(), labels.numpy())

    def detect(self, release: Readings) -> Floats:
        features = self._evaluate(release)[0]
        if self.classifier == "knn":
            return vote(self.features_, self.labels_, features, self.neighbours).cpu().numpy()
        if self.classifier == "svm":
            return torch.from_numpy(self.model_.decision_function(features.cpu().numpy())).sigmoid().numpy()
        return self.model_.predict_proba(features.cpu().numpy())[:, 1]

    def state(self) -> State:
        return super().state() | {"features": self.features_.cpu().numpy(), "labels": self.labels_.cpu().numpy()}

    def restore(self, state: State, device: str = "cpu") -> Self:
        """The classifier is fitted again from the features, which needs no pickle and gives the same one."""
        self._learn(torch.tensor(state["features"], device=device), torch.tensor(state["labels"]))
        return super().restore(state, device)


def _scikit(name: str) -> Any:
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC

    return {
        "logistic": LogisticRegression(alpha=10, class_weight="balanced", max_iter=1000),
        "svm": SVC(class_weight="balanced"),
        "forest": ExtraTreesClassifier(200, class_weight="balanced", random_state=0),
    }[name]
