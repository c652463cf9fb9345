"""The attack: adapt the shipped network to these homes and this defense, then score what it finds."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Self

import numpy as np
import torch
from scipy.special import expit

from attacks.engine.optimisers import falling_rates
from attacks.engine.threads import fit_side_by_side
from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.examples import Planter, Recipe, gain
from attacks.synthnet.findings import STATISTICS, Findings, examine, likeliest_runs
from attacks.synthnet.logistic import correction, familiarity, fit_correction, no_correction
from attacks.synthnet.network import Network
from attacks.synthnet.training import training_steps
from attacks.synthnet.windows import DAYS, SLOTS, Grid, regridded
from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import BLOCK_CELLS, Bools, Floats, Ints, Readings

BATCH = 8
# Only an owner teaches when the appliance runs. But a few homes are soon learnt by heart, and then whatever is new in
# another is flagged: they need more augmentation, and more examples without the secret.
FEW_HOMES, RECIPE_FOR_FEW = 60, Recipe(planted=0.55, mixed=0.5, cluttered=0.5)
MANY_HOMES, RECIPE_FOR_MANY = 150, Recipe(planted=0.8)
ROUND_STEPS = 128  # steps on one batch of freshly planted homes
CALIBRATION_CELLS = 12_000  # readings examined to calibrate the score, for each step of training
MIN_OWNERS = 10  # fewer correct next to nothing, and the known non-owners serve better as backgrounds
MAX_LABELLED = 1000  # of each class
UNLIKELY = 0.15  # a home in which the secret is less likely to show gets no runs
NOTHING_LOCATED: tuple[bytes, Floats] = b"", np.empty(0)


class SynthNet(Attack):
    """A network that plants appliances into other homes to learn from, so that it needs no labels."""

    name = "synthnet"
    questions = ("detect", "locate")
    assumes = "the defense, and the readings of other homes"
    needs_truth = False
    why_not_private = "it trains on many altered copies of each home"

    steps: int = param(1800, "Training steps, each on 8 windows of 32 days, in two passes.", low=1, high=10**7)
    rate: float = param(0.002, "Highest learning rate.", above=0, high=0.01)

    def splits(self, folds: int) -> tuple[int, int]:
        return 2, 2

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Attack, Knowledge]]) -> None:
        fit_side_by_side(jobs)

    def fit(self, knowledge: Knowledge) -> Self:
        self.secret_, sizes = knowledge.secret, knowledge.group_sizes
        self.members_ = {} if sizes is None else dict(zip(knowledge.release.ids, sizes.tolist(), strict=True))
        self.typical_members_ = 1.0 if sizes is None else float(np.median(sizes))
        self.network_, self._last_located = Network.pretrained().to(knowledge.device), NOTHING_LOCATED
        self.score_rule_, self.label_rule_ = (no_correction(size) for size in self._rule_sizes())
        backgrounds, labelled = _divided(knowledge)
        planter = Planter(knowledge, backgrounds)
        self.locates_ = planter.possible
        if planter.possible:
            recipe = _recipe(len(backgrounds))
            rounds = (planter.windows(BATCH * min(ROUND_STEPS, self.steps), recipe) for _ in count())
            for share_done in training_steps(self.network_, rounds, falling_rates(self.rate, self.steps), BATCH):
                knowledge.progress(share_done)
            self._calibrate(planter, recipe._replace(planted=0.5))
        if labelled.size:
            self._learn_labels(knowledge, labelled)
        return self

    def _rule_sizes(self) -> tuple[int, int]:
        return STATISTICS, STATISTICS + self.network_.traits

    def _calibrate(self, planter: Planter, recipe: Recipe) -> None:
        """Fit the score on whole periods. It is a probability at even odds, and so on one scale in every fold."""
        homes = int(np.clip(self.steps * CALIBRATION_CELLS // planter.cells, 64, 2000))
        block = int(np.clip(BLOCK_CELLS // planter.cells, 1, homes))
        statistics, answers = [], []
        for examples in (planter.examples(block, recipe) for _ in range(-(-homes // block))):
            statistics.append(examine(self.network_, examples.grid, self.secret_).statistics)
            answers.append(examples.shows.max(1))
        shares = np.concatenate(answers)
        self.score_rule_ = fit_correction(np.concatenate(statistics), shares, np.zeros(len(shares)))

    def _learn_labels(self, knowledge: Knowledge, homes: Ints) -> None:
        """Correct the score by what real owners have in common, as far as these homes' labels bear that out."""
        distinct, row = np.unique(knowledge.rows[homes], return_inverse=True)
        found = (self._for_labels(each) for each in self._examined(knowledge.release.take(distinct)))
        features, logits = (np.concatenate(parts)[row] for parts in zip(*found, strict=True))
        self.label_rule_ = fit_correction(features, knowledge.truth.labels[homes], logits)

    def _examined(self, release: Readings) -> Iterator[Findings]:
        members = np.array([self.members_.get(name, self.typical_members_) for name in release.ids])
        block = max(1, BLOCK_CELLS // (max(release.days, DAYS) * max(release.slots, SLOTS)))
        for start in range(0, len(release), block):
            rows = np.arange(start, min(start + block, len(release)))
            grid = Grid.of(release.take(rows), gain(members[rows], self.typical_members_))
            yield examine(self.network_, grid, self.secret_)

    def _shows(self, found: Findings) -> Floats:
        return expit(correction(self.score_rule_, found.statistics))

    def _for_labels(self, found: Findings) -> tuple[Floats, Floats]:
        """Features, and logits to correct. These are tempered, since many a real owner shows nothing."""
        return np.hstack([found.statistics, found.traits]), np.arcsinh(
            2 * correction(self.score_rule_, found.statistics)
        ) / 2

    def _scores(self, found: Findings) -> Floats:
        if not self.label_rule_[-1].any():
            return self._shows(found)
        features, logits = self._for_labels(found)
        # Labelled owners that show nothing must not talk down a home in which the secret is plain to see.
        return expit(logits + correction(self.label_rule_, features) * familiarity(self.label_rule_, features))

    def detect(self, release: Readings) -> Floats:
        digest, scores = self._last_located
        if digest and digest == _digest(release):
            return scores.copy()
        return np.concatenate([np.empty(0), *map(self._scores, self._examined(release))])

    def locate(self, release: Readings, slots: int) -> Bools:
        runs, scores, done = np.zeros((len(release), release.days, slots), bool), np.empty(len(release)), 0
        if not self.locates_:
            return runs
        for found in self._examined(release):
            rows = slice(done, done := done + len(found.statistics))
            scores[rows] = self._scores(found)
            runs[rows] = likeliest_runs(regridded(found.chances[:, : release.days], slots))
            runs[rows][self._shows(found) < UNLIKELY] = False
        self._last_located = _digest(release), scores  # `detect` is usually asked about the same rows next
        return runs

    def state(self) -> State:
        weights = {f"network.{name}": value.cpu().numpy() for name, value in self.network_.state_dict().items()}
        return weights | {
            "secret": np.frombuffer(self.secret_.encode(), np.uint8),
            "settings": np.array([self.typical_members_, self.locates_]),
            "clue_rule": self.score_rule_,
            "label_rule": self.label_rule_,
        }

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.network_, self._last_located = Network().to(device), NOTHING_LOCATED
        names = self.network_.state_dict()
        self.network_.load_state_dict({name: torch.tensor(state[f"network.{name}"]) for name in names})
        self.secret_, self.members_ = state["secret"].tobytes().decode(), {}
        self.typical_members_, self.locates_ = float(state["settings"][0]), bool(state["settings"][1])
        self.score_rule_, self.label_rule_ = (
            state[name].reshape(3, 1 + size)
            for name, size in zip(("clue_rule", "label_rule"), self._rule_sizes(), strict=True)
        )
        return self


def _recipe(homes: int) -> Recipe:
    ends = zip(RECIPE_FOR_FEW, RECIPE_FOR_MANY, strict=True)
    return Recipe(*(float(np.interp(homes, (FEW_HOMES, MANY_HOMES), shares)) for shares in ends))


def _digest(release: Readings) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(release.kwh).data).digest() + repr(release).encode()


def _divided(knowledge: Knowledge) -> tuple[Ints, Ints]:
    """The training homes that the network learns from, and the labelled ones on which its score is then corrected.

    No home does both, since the network is too sure of those that it has seen. An owner can teach it only with
    its run times. Where the secret can be planted, a home of unknown label counts as one without it.
    """
    labels, homes = knowledge.truth.labels, knowledge.rng.permutation(len(knowledge.rows))
    timed = np.isin(homes, knowledge.truth.known("locate"))
    owners, others = homes[(labels[homes] == 1) & ~timed], homes[labels[homes] == 0]
    plants = knowledge.secret in APPLIANCES
    usable = homes[timed | (labels[homes] != 1) & plants]
    if not others.size or len(owners) < (MIN_OWNERS if plants else 1):
        return usable, np.empty(0, int)
    others = others[: min(MAX_LABELLED, max(1, len(usable) // 2) if usable.size else len(others))]
    return np.setdiff1d(usable, others), np.concatenate([owners[:MAX_LABELLED], others])
