"""What a defense's deterministic steps make of each candidate: a battery's trace, a reversed or shifted series."""

import numpy as np

from attacks.arrays.points import series
from attacks.arrays.trials import tried
from audit.contracts import Defense, NoNoise
from audit.data.readings import Fleet, Floats, Ints, Readings

TRIAL_HOMES = 8
IDLE_DRAWS = 33  # odd, so that their median is one of them, and noise in steps stays in steps


class Replay:
    """The candidates, each as the defense releases it alone and without noise. It is a `Fleet`."""

    def __init__(self, candidates: Fleet, defense: Defense, example: Readings) -> None:
        self.candidates, self.defense, self.ids = candidates, defense, candidates.ids
        self.first_day, self.days, self.slots = example.first_day, example.days, example.slots
        # A defense that draws noise by itself adds the same to every home here. A home that uses nothing shows it.
        idle = candidates.take(np.arange(1)).with_kwh(np.zeros((1, candidates.days, candidates.slots)))
        draws = np.nan_to_num(
            [self._alone(idle.take(np.arange(1)), seed) for seed in range(IDLE_DRAWS)], posinf=0, neginf=0
        )
        self.own_noise = draws[0] - np.median(draws, 0)

    def take(self, rows: Ints) -> Readings:
        kwh = np.stack([self._alone(self.candidates.take(row)) for row in rows[:, None]])
        return Readings(kwh - self.own_noise, self.ids[rows], self.first_day)

    def _alone(self, home: Readings, seed: int = 0) -> Floats:
        noise = NoNoise()
        if seed:
            noise.rng = np.random.default_rng(seed)
        release = tried(self.defense, home, noise)
        if release is None or release.kwh.shape != (1, self.days, self.slots):
            return np.full((self.days, self.slots), np.nan, np.float32)
        return release.kwh[0]


def replay_of(candidates: Fleet, defense: Defense | None) -> Replay | None:
    """None unless the defense works home by home, and does more than add noise and sum up intervals."""
    trial = np.arange(min(len(candidates.ids), TRIAL_HOMES))
    if defense is None or not _keeps_homes_apart(defense, candidates, trial):
        return None
    example = tried(defense, candidates.take(trial[:1]), NoNoise())
    if example is None or len(example) != 1 or not example.days:
        return None
    replay = Replay(candidates, defense, example)
    with np.errstate(invalid="ignore"):
        replayed, true = (
            np.diff(each.take(trial).resampled(replay.slots).kwh, axis=0) for each in (replay, candidates)
        )
    same = replayed.shape == true.shape and np.allclose(replayed, true, atol=1e-3, equal_nan=True)
    return None if same else replay


def _keeps_homes_apart(defense: Defense, candidates: Fleet, trial: Ints) -> bool:
    """Whether changing one home changes no more than one row's worth of the release. A generator changes all of it."""
    changed = candidates.take(trial)
    changed.kwh[0] = 3 * np.nan_to_num(changed.kwh[0]) + 1
    before, after = (tried(defense, homes, NoNoise()) for homes in (candidates.take(trial), changed))
    if before is None or after is None or before.kwh.shape != after.kwh.shape or not before.kwh.size:
        return False
    new_readings = np.count_nonzero(before.kwh.view(np.int32) != after.kwh.view(np.int32))
    new_rows = len({row.tobytes() for row in series(after)} - {row.tobytes() for row in series(before)})
    return new_readings <= before.kwh[0].size or new_rows == 1 < len(before)
