"""The attack: adapt the shipped network to these homes and this defense, then score what it finds."""

# PyTorch takes seconds to import and half a gigabyte, which the attacks that run before this one can do without.
__lazy_modules__ = [
    "torch",
    "attacks.engine.threads",
    "attacks.synthnet.adaptation",
    "attacks.synthnet.findings",
    "attacks.synthnet.network",
]

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from scipy.special import expit

from attacks.arrays.row_cache import RowCache
from attacks.engine.threads import fit_side_by_side
from attacks.synthnet.adaptation import Student, adapt
from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.examples import Planter, gain
from attacks.synthnet.findings import STATISTICS, Findings, examine
from attacks.synthnet.logistic import correction, familiarity, fit_correction, no_correction
from attacks.synthnet.network import Network
from attacks.synthnet.planting import Backgrounds
from attacks.synthnet.runs import affordable_cost, likeliest_runs, with_habit
from attacks.synthnet.windows import DAYS, SLOTS, Grid, regridded
from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import BLOCK_CELLS, Bools, Floats, Ints, Readings

MAX_TOGETHER = 8  # fits on a GPU; each holds a copy of its training homes
CALIBRATION_CELLS = 8_000  # readings examined to calibrate the score, for each step of training
CALIBRATION_HOMES = 64, 300  # the fewest and the most
MIN_OWNERS = 10  # fewer correct next to nothing, and the known non-owners serve better as backgrounds
MAX_LABELLED = 1000  # of each class
UNLIKELY = 0.1  # a home in which the secret is less likely to show gets no runs
HABIT_WEIGHTS = {"pool": 0.3}  # of secrets that keep to a timer
# Of model files that do not state them.
EARLIER_SETTINGS = {
    "widths": np.array([24, 48, 64]),
    "hour_steps": np.array([False]),
    "unlikely": np.array([0.15]),
    "false_run_cost": np.array([0.0]),
    "habit_weight": np.array([0.0]),
}

Job = tuple["SynthNet", Knowledge]


class SynthNet(Attack):
    """A network that plants appliances into other homes to learn from, so that it needs no labels."""

    name = "synthnet"
    questions = ("detect", "locate")
    assumes = "the defense, and the readings of other homes"
    needs_truth = False
    trains_together = True
    why_not_private = "it trains on many altered copies of each home"

    steps: int = param(900, "Training steps before those on the defense, of 8 windows each.", low=1, high=10**7)
    rate: float = param(0.002, "Highest learning rate.", above=0, high=0.01)

    def splits(self, folds: int) -> tuple[int, int]:
        return 2, 2

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Any, Knowledge]]) -> None:
        """A CPU gives each fit cores of its own. A GPU trains them as one, whatever their fold, release and secret."""
        if jobs[0][1].device == "cpu":
            fit_side_by_side(jobs)
            return
        for spec in dict.fromkeys(attack.spec for attack, _ in jobs):
            alike = [job for job in jobs if job[0].spec == spec]
            for start in range(0, len(alike), MAX_TOGETHER):
                _fit_together(alike[start : start + MAX_TOGETHER])

    def fit(self, knowledge: Knowledge) -> Self:
        _fit_together([(self, knowledge)])
        return self

    def _finish(self, knowledge: Knowledge, student: Student, labelled: Ints) -> None:
        """Take up the trained network, and fit the score to it."""
        self.secret_, sizes = knowledge.secret, knowledge.group_sizes
        self.members_ = {} if sizes is None else dict(zip(knowledge.release.ids, sizes.tolist(), strict=True))
        self.typical_members_ = 1.0 if sizes is None else float(np.median(sizes))
        self.network_, self.cache_ = student.network, RowCache()
        self.unlikely_, self.false_run_cost_ = UNLIKELY, 0.0
        self.habit_weight_ = HABIT_WEIGHTS.get(self.secret_, 0.0)
        self.score_rule_, self.label_rule_ = (no_correction(size) for size in self._rule_sizes())
        self.locates_ = student.planter.backgrounds.possible
        if self.locates_:
            self._calibrate(student.planter)
        if self.locates_ and sizes is None:  # the score of a sum is a share of its members, not a probability
            self._price_false_runs(student.planter)
        if labelled.size:
            self._learn_labels(knowledge, labelled)

    def _rule_sizes(self) -> tuple[int, int]:
        return STATISTICS, STATISTICS + self.network_.traits

    def _calibrate(self, planter: Planter) -> None:
        """Fit the score on whole periods. It is a probability at even odds, and so on one scale in every fold."""
        cells, homes = planter.backgrounds.cells, self._calibration_homes(planter)
        blocks = -(-homes * cells // BLOCK_CELLS)
        statistics, answers = [], []
        for examples in (planter.examples(-(-homes // blocks), planted=0.5) for _ in range(blocks)):
            statistics.append(examine(self.network_, examples.grid, self.secret_).statistics)
            answers.append(examples.shows.max(1))
        shares = np.concatenate(answers)
        self.score_rule_ = fit_correction(np.concatenate(statistics), shares, np.zeros(len(shares)))

    def _price_false_runs(self, planter: Planter) -> None:
        """Settle how sure a run must be to be reported, on typical owners."""
        homes = min(self._calibration_homes(planter), max(1, BLOCK_CELLS // planter.backgrounds.cells))
        owners = replace(planter, backgrounds=planter.backgrounds.typical()).examples(homes, planted=1)
        found, (_, days, slots) = examine(self.network_, owners.grid, self.secret_), owners.runs.shape
        chances = self._chances(found, days, slots)
        self.false_run_cost_ = affordable_cost(chances, self._shows(found.statistics), owners.runs > 0)

    def _calibration_homes(self, planter: Planter) -> int:
        return int(np.clip(self.steps * CALIBRATION_CELLS // planter.backgrounds.cells, *CALIBRATION_HOMES))

    def _learn_labels(self, knowledge: Knowledge, homes: Ints) -> None:
        """Correct the score by what real owners have in common, as far as these homes' labels bear that out."""
        distinct, row = np.unique(knowledge.rows[homes], return_inverse=True)
        found = (self._for_labels(each) for each in self._examined(knowledge.release.take(distinct)))
        features, logits = (np.concatenate(parts)[row] for parts in zip(*found, strict=True))
        self.label_rule_ = fit_correction(features, knowledge.truth.labels[homes], logits)

    def _examined(self, release: Readings) -> Iterator[Findings]:
        members = np.array([self.members_.get(name, self.typical_members_) for name in release.ids])
        gains = gain(members, self.typical_members_)

        def compute(rows: Ints) -> list[Floats]:
            found = examine(self.network_, Grid.of(release.take(rows), gains[rows]), self.secret_)
            return list(vars(found).values())

        block = max(1, BLOCK_CELLS // (max(release.days, DAYS) * max(release.slots, SLOTS)))
        for start in range(0, len(release), block):  # `detect` and `locate` are usually asked about the same rows
            yield Findings(*self.cache_.get(release, np.arange(len(release))[start : start + block], compute, gains))

    def _chances(self, found: Findings, days: int, slots: int) -> Floats:
        return with_habit(regridded(found.chances[:, :days], slots), self.habit_weight_)

    def _shows(self, statistics: Floats) -> Floats:
        return expit(correction(self.score_rule_, statistics))

    def _for_labels(self, found: Findings) -> tuple[Floats, Floats]:
        """Features, and logits to correct. These are tempered, since many a real owner shows nothing."""
        logits = correction(self.score_rule_, found.statistics)
        return np.hstack([found.statistics, found.traits]), np.arcsinh(2 * logits) / 2

    def _scores(self, found: Findings) -> Floats:
        if not self.label_rule_[-1].any():
            return self._shows(found.statistics)
        features, logits = self._for_labels(found)
        # Labelled owners that show nothing must not talk down a home in which the secret is plain to see.
        return expit(logits + correction(self.label_rule_, features) * familiarity(self.label_rule_, features))

    def detect(self, release: Readings) -> Floats:
        return np.concatenate([np.empty(0), *map(self._scores, self._examined(release))])

    def locate(self, release: Readings, slots: int) -> Bools:
        runs, done = np.zeros((len(release), release.days, slots), bool), 0
        for found in self._examined(release) if self.locates_ else ():
            own = runs[done : done + len(found.chances)]
            shows = self._shows(found.statistics)
            own[:] = likeliest_runs(self._chances(found, release.days, slots), shows, self.false_run_cost_)
            own[shows < self.unlikely_] = False
            done += len(own)
        return runs

    def state(self) -> State:
        weights = {f"network.{name}": value.cpu().numpy() for name, value in self.network_.state_dict().items()}
        return weights | {
            "secret": np.frombuffer(self.secret_.encode(), np.uint8),
            "settings": np.array([self.typical_members_, self.locates_]),
            "widths": np.array(list(self.network_.widths.values())),
            "hour_steps": np.array([self.network_.hour_steps]),
            "unlikely": np.array([self.unlikely_]),
            "false_run_cost": np.array([self.false_run_cost_]),
            "habit_weight": np.array([self.habit_weight_]),
            "clue_rule": self.score_rule_,
            "label_rule": self.label_rule_,
        }

    def restore(self, state: State, device: str = "cpu") -> Self:
        state, self.cache_ = EARLIER_SETTINGS | state, RowCache()
        self.network_ = Network(*state["widths"].tolist()).to(device)
        self.network_.load_state_dict(
            {name: torch.tensor(state[f"network.{name}"]) for name in self.network_.state_dict()}
        )
        self.network_.hour_steps, self.unlikely_ = bool(state["hour_steps"][0]), float(state["unlikely"][0])
        self.false_run_cost_, self.habit_weight_ = float(state["false_run_cost"][0]), float(state["habit_weight"][0])
        self.secret_, self.members_ = state["secret"].tobytes().decode(), {}
        self.typical_members_, self.locates_ = float(state["settings"][0]), bool(state["settings"][1])
        self.score_rule_, self.label_rule_ = (
            state[name].reshape(3, 1 + size)
            for name, size in zip(("clue_rule", "label_rule"), self._rule_sizes(), strict=True)
        )
        return self


def _fit_together(jobs: Sequence[Job]) -> None:
    students, labelled = [], []
    for _, knowledge in jobs:
        fold_rng = np.random.default_rng(knowledge.fold_seed)  # so that every defense gets the same backgrounds
        usable, labelled_homes = _divided(knowledge, fold_rng)
        students.append(Student(knowledge, Backgrounds(knowledge, usable, fold_rng), fold_rng))
        labelled.append(labelled_homes)
    adapt([each for each in students if each.planter.backgrounds.possible], jobs[0][0].steps, jobs[0][0].rate)
    for (attack, knowledge), student, homes in zip(jobs, students, labelled, strict=True):
        attack._finish(knowledge, student, homes)


def _divided(knowledge: Knowledge, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The training homes that the network learns from, and the labelled ones on which its score is then corrected.

    No home does both, since the network is too sure of those that it has seen. An owner can teach it only with
    its run times. Where the secret can be planted, a home of unknown label counts as one without it.
    """
    labels, homes = knowledge.truth.labels, rng.permutation(len(knowledge.rows))
    timed = np.isin(homes, knowledge.truth.known("locate"))
    owners, others = homes[(labels[homes] == 1) & ~timed], homes[labels[homes] == 0]
    plants = knowledge.secret in APPLIANCES
    usable = homes[timed | (labels[homes] != 1) & plants]
    if not others.size or len(owners) < (MIN_OWNERS if plants else 1):
        return usable, np.empty(0, int)
    others = others[: min(MAX_LABELLED, max(1, len(usable) // 2) if usable.size else len(others))]
    return np.setdiff1d(usable, others), np.concatenate([owners[:MAX_LABELLED], others])
