"""Trying a plug-in's contract before it is used. The map from rows to homes is only its claim."""

from dataclasses import replace

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.contracts.defense import KINDS
from audit.data.readings import Fleet, Floats, Ints, Readings, Subset, homes_per_block, load, numbered
from audit.data.seeds import generator
from audit.errors import AuditError
from audit.plugins.registry import is_built_in

TRIAL_GROUPS = 4
MAX_CLONES = 2000
MIN_NOISY_CELLS = 16
REPEATING_SHARE = 0.25  # of the differences between rows of equal homes, that may repeat under other noise
_DETACH = 'If its rows are not meant to be homes, declare it: kind = "detached".'


class ContractBreach(AuditError):
    """A defense does not do what its kind says, so no verdict on it could be trusted."""


def enforce_contract(defense: Defense, fleet: Fleet, built_in_too: bool = False) -> None:
    """Try each plug-in of the defense on one block of the fleet. What a plug-in raises itself passes through."""
    plug_ins = [at for at, link in enumerate(defense.links) if built_in_too or not is_built_in(link)]
    if not plug_ins:
        return
    rows = np.sort(generator("contract").permutation(len(fleet.ids))[: max(4, homes_per_block(fleet))])
    homes = replace(load(Subset(fleet, rows)), ids=numbered(len(rows)))
    # Link by link, since later noise would hide what an earlier link does, though not from an attacker.
    for at, link in enumerate(defense.links[: plug_ins[-1] + 1]):
        trial = _Trial(link, homes)
        if at in plug_ins:
            trial.check()
        homes = trial.release(homes)[0]


class _Trial:
    """One link on some homes."""

    def __init__(self, defense: Defense, homes: Readings) -> None:
        self.defense, self.homes, self.kind = defense, homes, defense.kind

    def require(self, kept: object, breach: str) -> None:
        if not kept:
            raise ContractBreach(f"{self.defense.label} {breach}")

    def row_of_home(self, homes: int) -> Ints:
        """The harness chooses the groups, so any will do."""
        return np.arange(homes) * min(TRIAL_GROUPS, homes) // homes if self.kind == "sums" else np.arange(homes)

    def release(self, homes: Readings, seed: int = 0) -> tuple[Readings, int]:
        """The release, and a number that tells how much randomness it took."""
        rng, given = generator("contract", seed), homes.with_kwh(homes.kwh.copy())
        groups = self.row_of_home(len(homes)) if self.kind == "sums" else None
        release = self.defense.apply(given, NoiseSource(rng), groups)
        self.require(isinstance(release, Readings), "must give Readings, as readings.with_kwh(values) gives them.")
        untouched = np.array_equal(given.kwh, homes.kwh, equal_nan=True)
        self.require(untouched, "must leave its input untouched. Work on a copy: readings.kwh.copy().")
        return release, int(rng.integers(2**62))

    def check(self) -> None:
        self.require(self.kind in KINDS, "must have the kind series, sums or detached.")
        is_model = self.defense.training_rule is not None
        self.require(
            is_model == (self.kind == "model"), "must have a training_rule if, and only if, its kind is model."
        )
        first, taken = self.release(self.homes)
        self.require(
            _alike(first.kwh, self.release(self.homes)[0].kwh),
            "gives another release from the same noise source. Take all randomness from `noise`, such as noise.rng.",
        )
        if self.kind != "detached":
            self._check_shape(first)
        if self.kind != "detached" and not (self.defense.sees_fleet and is_built_in(self.defense)):
            self._check_rows_are_apart(first, taken)
        self._check_seed()

    def _check_shape(self, release: Readings) -> None:
        homes, rows = self.homes, self.row_of_home(len(self.homes)).max() + 1
        fits = (len(release), release.days, release.first_day) == (rows, homes.days, homes.first_day)
        each = "group" if self.kind == "sums" else "home"
        self.require(fits, f"must give a row for each {each}, over the same days. {_DETACH}")

    def _check_rows_are_apart(self, first: Readings, taken: int) -> None:
        """Other readings in half of the rows must leave the other half as it was."""
        row_of_home = self.row_of_home(len(self.homes))
        odd = np.arange(len(first)) % 2 == 1
        late = np.arange(len(first)) >= len(first) // 2
        for changed, factor in ((odd, 3), (~odd, 3), (late, 0.3)):
            kwh = self.homes.kwh.copy()
            kwh[changed[row_of_home]] = factor * (kwh[changed[row_of_home]] + np.float32(0.1))
            second, taken_now = self.release(self.homes.with_kwh(kwh))
            # Where the readings decide how many numbers are drawn, later rows get other noise, which is no breach.
            self.require(
                taken_now != taken or _alike(first.kwh[~changed], second.kwh[~changed]),
                f"mixes rows, but a row must depend only on its own homes. {_DETACH}",
            )

    def _check_seed(self) -> None:
        """Rows made from equal homes differ only by noise, and that must change with the noise source."""
        count = min(len(self.homes), MAX_CLONES)
        count -= count % TRIAL_GROUPS if count > TRIAL_GROUPS else 0
        busiest = self.homes.kwh[np.nansum(np.abs(self.homes.kwh), (1, 2)).argmax()]
        if self.kind == "detached":  # its rows may be stretches of one home, which differ unless the home is flat
            busiest = np.full_like(busiest, 0.5 * self.homes.interval_hours)
        clones = Readings(np.broadcast_to(busiest, (count, *busiest.shape)), numbered(count), self.homes.first_day)
        one, other = (_between_rows(self.release(clones, seed)[0], self.kind) for seed in (1, 2))
        if one.shape == other.shape and (both := (one != 0) & (other != 0)).sum() >= MIN_NOISY_CELLS:
            agreement = np.mean(np.sign(one[both]) == np.sign(other[both]))
            chance = np.mean(np.sign(one[both]) == np.sign(generator("contract").permutation(other[both])))
            self.require(
                agreement - chance <= (1 - chance) * REPEATING_SHARE + 3 / np.sqrt(both.sum()),
                "takes noise from a fixed seed, so whoever has the code can subtract it. Take all randomness from "
                "`noise`, such as noise.gaussian or noise.rng.",
            )


def _alike(one: Floats, other: Floats) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-5, atol=1e-5, equal_nan=True)


def _between_rows(release: Readings, kind: str) -> Floats:
    """How each row differs from another, with rounding errors as 0. Detached rows may differ in level by design."""
    values = np.nan_to_num(release.kwh.reshape(len(release), release.days * release.slots), posinf=0, neginf=0)
    tolerance = 1e-5 * np.abs(values).max(initial=0)
    pairs = len(values) // 2
    differences = values[:pairs] - values[pairs : 2 * pairs]
    if kind == "detached":
        half = values.shape[1] // 2
        differences = differences[:, :half] - differences[:, half : 2 * half]
    return np.where(np.abs(differences) > tolerance, differences, 0)
