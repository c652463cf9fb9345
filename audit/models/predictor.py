"""A model file at work on one block of homes, here or on a worker."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from audit.contracts import Attack
from audit.contracts.model_file import ModelFile, blaming
from audit.data.readings import MINUTES_PER_DAY, Bools, Floats, Readings
from audit.data.writers import RUNS_HEADER, run_rows, write_rows
from audit.errors import AuditError
from audit.models.usage import DayTotals, usage
from audit.plugins import registry

TOO_FEW_READINGS = "less than a day of readings at the model's interval"
HEADERS = {
    "scores.csv": ("household_id", "score"),
    "left-out.csv": ("household_id", "reason"),
    "runs.csv": RUNS_HEADER,
    "usage.csv": ("household_id", "flagged", "hours", "power_kw", "energy_kwh"),
}


@dataclass(frozen=True, eq=False)
class Findings:
    """Of one block."""

    tables: dict[str, bytes]  # the lines to add to each file
    counts: Counter[str]
    day_totals: DayTotals | None = None


class Predictor:
    """Loads a model. The file chooses among the installed attacks by name; only the user can name code to run."""

    def __init__(self, path: str, plug_in: Any = None, device: str = "cpu") -> None:
        self.path, self.device = path, device
        self.model = ModelFile.read(path)
        self.cls = self._attack_class(plug_in)
        self.locates = "locate" in self.model.questions
        self.slots = MINUTES_PER_DAY // self.model.interval_minutes
        self.run_slots = MINUTES_PER_DAY // self.model.run_interval_minutes

    def _attack_class(self, plug_in: Any) -> type[Attack]:
        name = self.model.attack
        if plug_in is None and (name not in registry.names("attack") or ":" in name):
            raise AuditError(
                f"{self.path} holds the attack {name!r}, which is not installed. If it is a plug-in that you "
                "trust, name it with --attack file.py:Class."
            )
        if isinstance(plug_in, str | None):
            cls = registry.find("attack", plug_in or name)
        else:
            cls = registry.verified("attack", plug_in if isinstance(plug_in, type) else type(plug_in))
        if cls.name != name:
            raise AuditError(f"{self.path} holds the attack {name!r}, not {cls.name!r}.")
        if not issubclass(cls, Attack) or set(self.model.questions) - set(cls.questions):
            raise AuditError(f"{self.path} is damaged: {name} cannot {' and '.join(self.model.questions)}.")
        return cls

    @cached_property
    def attack(self) -> Attack:
        with blaming(self.path):
            try:
                attack = self.cls(**self.model.parameters)
            except AuditError as error:
                raise AuditError(f"{self.path} is damaged, or comes from a newer release. {error}") from None
            attack.restore(self.model.state, self.device)
        return attack

    def __getstate__(self) -> dict[str, Any]:
        """A worker restores the attack for itself: what is on a GPU cannot travel."""
        return {name: value for name, value in vars(self).items() if name != "attack"}

    def __call__(self, block: Readings) -> Findings:
        seen = block.resampled(self.slots)
        usable = np.count_nonzero(~np.isnan(seen.kwh), (1, 2)) >= self.slots
        tables = {"left-out.csv": _lines((home, TOO_FEW_READINGS) for home in block.ids[~usable])}
        counts = Counter(scored=int(usable.sum()), left_out=int((~usable).sum()))
        if not usable.any():
            return Findings(tables, counts)
        if not usable.all():
            block, seen = block.take(np.flatnonzero(usable)), seen.take(np.flatnonzero(usable))

        if self.locates:
            block = block.resampled(self.run_slots)
            present = ~np.isnan(block.kwh)
            on = self._located(seen) & present
        if "detect" in self.model.questions:
            scores, flagged = self._detected(seen)
        else:
            scores = on.sum((1, 2)) / np.maximum(present.sum((1, 2)), 1)
            flagged = scores > 0
        counts["flagged"] = int(flagged.sum())
        tables["scores.csv"] = _lines(zip(block.ids, scores.tolist(), strict=True))
        if not self.locates:
            return Findings(tables, counts)

        used = usage(block, on, self.model.secret)
        figures = (
            [None if np.isnan(figure) else round(figure, 3) for figure in each.tolist()]
            for each in (used.hours, used.power_kw, used.energy_kwh)
        )
        tables["runs.csv"] = _lines(run_rows(block, on))
        tables["usage.csv"] = _lines(zip(block.ids, flagged.astype(int), *figures, strict=True))
        return Findings(tables, counts, DayTotals.of(block, on, np.nan_to_num(used.power_kw) * flagged))

    def _detected(self, seen: Readings) -> tuple[Floats, Bools]:
        with blaming(self.path):
            scores = np.asarray(self.attack.detect(seen), np.float64).reshape(len(seen))
            if not np.isfinite(scores).all():
                raise ValueError("it gives scores that are not finite")
            return scores, scores >= self.attack.threshold

    def _located(self, seen: Readings) -> Bools:
        with blaming(self.path):
            return np.asarray(self.attack.locate(seen, self.run_slots), bool).reshape(len(seen), -1, self.run_slots)


def _lines(rows: Iterable[Sequence[Any]]) -> bytes:
    file = io.BytesIO()
    write_rows(file, rows)
    return file.getvalue()
