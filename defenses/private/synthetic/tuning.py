"""Setting the generator's knobs, by trying them on a few synthetic homes until those have the surveyed traits."""

from dataclasses import replace

import numpy as np

from audit.data.readings import Floats
from defenses.private.synthetic.generator import Generator, Knobs, Period
from defenses.private.synthetic.survey import EXPORTERS, HomeType
from defenses.private.synthetic.traits import BANDS, Motion, motion

TRIAL_HOMES, TRIAL_DAYS = 40, 24
ROUNDS, ROUNDS_PER_SLOPE = 7, 4
# A miss of this much is as bad as a knob that is turned by 1 from its usual place, which keeps noise from being chased.
TOLERANCES = Motion(ramp=0.015, peak=0.15, habit=0.025, evenness=0.008, swing=0.04)
LEAST_RAMP = 0.1  # the ramp's tolerance is a share of the ramp, which shrinks with the interval
NUDGE, DAMPING, LONGEST_TURN = 0.3, 0.8, 0.7
MAX_GAIN = 5.0


class TunedGenerator(Generator):
    """The generator of one type, with its knobs."""

    def __init__(self, home_type: HomeType, seed: int) -> None:
        super().__init__(home_type.traits, home_type.size_class.population == EXPORTERS)
        self.wanted, self.seed = home_type.traits[BANDS:], seed
        self.knobs = Knobs()
        ramp = max(Motion(*self.wanted).ramp, LEAST_RAMP)
        self._tolerances = np.array(TOLERANCES._replace(ramp=TOLERANCES.ramp * ramp))
        self._slopes = np.zeros((len(self.knobs), len(self.knobs)))

    def improve(self, period: Period, fresh_slopes: bool) -> Floats:
        """One damped Gauss-Newton step. Gives the mean of the trial homes."""
        knobs, each_knob = np.array(self.knobs), np.eye(len(self.knobs))
        homes = self._trial(knobs, period)
        missed = self._missed(homes)
        if fresh_slopes:
            nudged = [self._missed(self._trial(knobs + NUDGE * each, period)) for each in each_knob]
            self._slopes = (missed - np.array(nudged)) / NUDGE
        pull = self._slopes @ missed + np.array(Knobs()) - knobs
        turn = np.linalg.solve(self._slopes @ self._slopes.T + 2 * each_knob, pull)
        self.knobs = Knobs(*knobs + DAMPING * turn / max(1, np.abs(turn).max() / LONGEST_TURN))
        return homes.mean(0)

    def _trial(self, knobs: Floats, period: Period) -> Floats:
        """Always from the same random numbers, so that only the knobs make a difference."""
        return self.homes(TRIAL_HOMES, Knobs(*knobs), period, np.random.default_rng(self.seed))

    def _missed(self, homes: Floats) -> Floats:
        return (self.wanted - motion(homes).mean(0)) / self._tolerances


def tune(generators: list[TunedGenerator], weights_kw: Floats, curve_kw: Floats, period: Period) -> Period:
    """Turn the knobs, and give the period with a push just strong enough for the mean home to follow the curve.

    `weights_kw` is what each generator's homes add to the size of the mean home.
    """
    days = np.linspace(0, len(curve_kw) - 1, min(len(curve_kw), TRIAL_DAYS)).astype(int)
    push, gain = period.push[days] - period.push[days].mean(), 1.0
    for turn in range(ROUNDS):
        trial = Period(gain * push, period.weekend[days])
        means = np.array([each.improve(trial, turn % ROUNDS_PER_SLOPE == 0) for each in generators])
        wanted, made = np.vdot(curve_kw[days], push), np.vdot(np.tensordot(weights_kw, means, 1), push)
        if made > 0:
            gain = min(MAX_GAIN, gain * float(np.clip(wanted / made, 0.5, 2)))
    return replace(period, push=gain * period.push)
