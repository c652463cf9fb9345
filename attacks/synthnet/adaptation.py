"""Adapting the shipped network: first to the training homes as they are, then to what the defense makes of them.

The first stage is the same under every defense, so it is trained once and kept. It follows from the training homes
and the fold's seed alone, so a release's figures do not depend on which others were attacked before it.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit

from attacks.engine.optimisers import falling_rates
from attacks.synthnet.examples import Planter
from attacks.synthnet.findings import two_passes
from attacks.synthnet.network import Network
from attacks.synthnet.planting import Backgrounds
from attacks.synthnet.runs import likeliest_runs
from attacks.synthnet.training import Trainer
from attacks.synthnet.windows import Windows
from audit.contracts import Knowledge

BATCH = 8
ROUND_STEPS = 128  # steps on one round of freshly planted homes
# The second stage's steps, as a share of the first's. It is short if the defense costs the network little skill.
SHORT_SHARE, LONG_SHARE, LITTLE_SKILL = 0.15, 0.75, 0.03
TRIAL_WINDOWS = 96
MAX_KEPT = 64  # networks of the first stage, a megabyte each

_FIRST_STAGES: dict[object, Network] = {}


class Student:
    """One fit's network, and its sources of examples: raw ones, and those that went through the defense."""

    def __init__(self, knowledge: Knowledge, backgrounds: Backgrounds, fold_rng: np.random.Generator) -> None:
        self.knowledge, self.network = knowledge, Network.pretrained().to(knowledge.device)
        self.raw_planter = Planter(backgrounds, fold_rng)
        self.planter = Planter(backgrounds, knowledge.rng, knowledge.defend, knowledge.group_sizes)
        self.share_done = 0.0

    def raw_inputs(self) -> tuple[object, ...]:
        """All that the first stage depends on. That includes the threads, whose number changes how sums round."""
        known = self.knowledge
        return self.planter.backgrounds.digest(), known.fold_seed, known.device, torch.get_num_threads()

    def count_step(self, cycle_steps: int) -> None:
        """Whether a long cycle will follow is not known, so each fills two thirds of what is left of the bar."""
        self.share_done += (1 - self.share_done) / cycle_steps
        self.knowledge.progress(self.share_done)


def adapt(students: Sequence[Student], steps: int, rate: float) -> None:
    """Trains the students' networks together. Sums are too unlike single homes to gain from the first stage."""
    _train([each for each in students if each.knowledge.group_sizes is not None], steps, rate)
    series = [each for each in students if each.knowledge.group_sizes is None]
    _first_stage(series, steps, rate)
    _second_stage([each for each in series if each.knowledge.defense.spec != "none"], steps, rate)


def _first_stage(students: Sequence[Student], steps: int, rate: float) -> None:
    keys = [(steps, rate, *each.raw_inputs()) for each in students]
    networks = {key: _FIRST_STAGES.get(key) for key in keys}
    new = {key: student for key, student in zip(keys, students, strict=True) if networks[key] is None}
    _train(list(new.values()), steps, rate, raw=True)
    if len(_FIRST_STAGES) + len(new) > MAX_KEPT:
        _FIRST_STAGES.clear()
    for key, student in new.items():
        networks[key] = _FIRST_STAGES[key] = student.network
    for key, student in zip(keys, students, strict=True):
        student.network = deepcopy(networks[key] or student.network)


def _second_stage(students: Sequence[Student], steps: int, rate: float) -> None:
    hurt = [each for each in students if _skill_lost(each, min(TRIAL_WINDOWS, BATCH * steps)) > LITTLE_SKILL]
    _train(hurt, round(LONG_SHARE * steps), rate)
    _train([each for each in students if each not in hurt], round(SHORT_SHARE * steps), rate)


def _skill_lost(student: Student, count: int) -> float:
    """To the defense, on the same planted windows with and without it."""
    seed = student.knowledge.rng.integers(2**62)
    planters = (replace(each, rng=np.random.default_rng(seed)) for each in (student.raw_planter, student.planter))
    raw, defended = (_skill(student.network, each.windows(count)) for each in planters)
    return raw - defended


def _skill(network: Network, windows: Windows) -> float:
    """The mean intersection over union, plus the mean probability of the right answer to whether the secret shows."""
    true = windows["runs"] > 127
    chances, logits, _ = two_passes(network, windows, np.arange(len(true)))
    found = likeliest_runs(chances)
    ious = (found & true).sum((1, 2)) / (found | true).sum((1, 2)).clip(1)
    return float(ious.sum() / max(1, true.any((1, 2)).sum()) + 1 - np.abs(windows["shows"] - expit(logits)).mean())


def _train(students: Sequence[Student], steps: int, rate: float, raw: bool = False) -> None:
    """One cycle of the learning rate."""
    if not students or not steps:
        return
    trainer = Trainer([each.network for each in students], BATCH)
    rounds = [_rounds(each.raw_planter if raw else each.planter, steps) for each in students]
    for _ in trainer.steps(rounds, falling_rates(rate, steps)):
        for each in students:
            each.count_step(steps)


def _rounds(planter: Planter, steps: int) -> Iterator[Windows]:
    for done in range(0, steps, ROUND_STEPS):
        yield planter.windows(BATCH * min(ROUND_STEPS, steps - done))
