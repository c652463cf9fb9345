"""Fleets with a known truth. Every home has its own seed, so any block of them can be made alone."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from audit.data.readings import Bools, Fleet, Floats, Ints, Readings, Truth, numbered
from audit.data.seeds import generator
from audit.simulator.calendar import Calendar
from audit.simulator.household import living_kw, timed_kw
from audit.simulator.secrets import SECRETS

FIRST_DAY = date(2023, 6, 1)
# How common each secret is when it is not the one under audit. Pools appear only when they are.
USUAL_SHARES = {"away": 0.7, "heat-pump": 0.12, "ev": 0.05, "pool": 0.0, "solar": 0.08}


class Synthetic:
    """A fleet in which a chosen share of the homes has each of `secrets`."""

    def __init__(self, ids: np.ndarray, calendar: Calendar, secrets: Sequence[str], share: float) -> None:
        self.ids, self.calendar, self.seed = ids, calendar, calendar.seed
        self.first_day, self.days, self.slots = calendar.first_day, calendar.days, calendar.slots
        self.owners: dict[str, Bools] = {
            secret: generator(self.seed, "owners", secret).permutation(len(ids)) < round(share * len(ids))
            for secret in secrets
        }

    def take(self, rows: Ints) -> Readings:
        return self.take_with_truth(rows, secrets=())[0]

    def take_with_truth(self, rows: Ints, secrets: Sequence[str] | None = None) -> tuple[Readings, dict[str, Truth]]:
        """These homes' readings, and the truth about `secrets`: by default, all that are under audit."""
        readings = self._blank(rows)
        runs = {secret: np.zeros(readings.kwh.shape, bool) for secret in (self.owners if secrets is None else secrets)}
        for at, row in enumerate(rows):
            readings.kwh[at], active = self._home(int(row), readings.kwh[at])
            for secret in runs.keys() & active.keys():
                runs[secret][at] = active[secret]
        known = np.ones(len(rows), bool)
        return readings, {
            secret: Truth(self.owners[secret][rows].astype(np.float32), on, known) for secret, on in runs.items()
        }

    def _blank(self, rows: Ints) -> Readings:
        raise NotImplementedError

    def _home(self, row: int, kwh: Floats) -> tuple[Floats, dict[str, Bools]]:
        raise NotImplementedError


class Simulation(Synthetic):
    """Wholly simulated homes."""

    def __init__(
        self,
        households: int,
        *,
        days: int = 396,
        slots: int = 96,
        secrets: Sequence[str] = ("pool",),
        share: float = 0.5,
        seed: int = 0,
        first_day: date = FIRST_DAY,
    ) -> None:
        super().__init__(numbered(households, "sim-"), Calendar(first_day, days, slots, seed), secrets, share)

    def _blank(self, rows: Ints) -> Readings:
        return Readings(np.empty((len(rows), self.days, self.slots), np.float32), self.ids[rows], self.first_day)

    def _home(self, row: int, kwh: Floats) -> tuple[Floats, dict[str, Bools]]:
        rng, active = generator(self.seed, "home", row), {}
        kw, timed = living_kw(rng, self.calendar), timed_kw(rng, self.calendar)
        for secret, add in SECRETS.items():
            usual = rng.random() < USUAL_SHARES[secret]
            if self.owners[secret][row] if secret in self.owners else usual:
                kw, active[secret] = add(generator(self.seed, secret, row), self.calendar, kw, False)
            if secret == "away":  # timers go on while nobody is home
                kw = kw + timed
        return np.rint(kw * (24_000 / self.slots)) / 1000, active  # meters count whole watt-hours


class Planted(Synthetic):
    """Real homes, some of them with one simulated secret that always shows."""

    def __init__(self, homes: Fleet, secret: str, *, share: float = 0.5, seed: int = 0) -> None:
        super().__init__(homes.ids, Calendar(homes.first_day, homes.days, homes.slots, seed), [secret], share)
        self.homes, self.secret = homes, secret

    def _blank(self, rows: Ints) -> Readings:
        return self.homes.take(rows)

    def _home(self, row: int, kwh: Floats) -> tuple[Floats, dict[str, Bools]]:
        if not self.owners[self.secret][row]:
            return kwh, {}
        hours, rng = np.float32(24 / self.slots), generator(self.seed, "planted", self.secret, row)
        kw, on = SECRETS[self.secret](rng, self.calendar, kwh / hours, True)
        return _to_resolution(kw * hours, kwh), {self.secret: on & ~np.isnan(kwh)}


def _to_resolution(planted_kwh: Floats, real_kwh: Floats) -> Floats:
    """Round as the home's meter does, or extra digits alone would give the planted homes away."""
    present = real_kwh[~np.isnan(real_kwh)]
    for per_kwh in (10, 100, 1000) if present.any() else (1000,):
        if np.allclose(present * per_kwh, np.rint(present * per_kwh), rtol=0, atol=0.02):
            return np.rint(planted_kwh * per_kwh) / per_kwh
    return planted_kwh
