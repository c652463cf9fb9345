"""A fitted attack on disk: plain arrays and a description in one safetensors file, so that reading runs no code."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
import safetensors.numpy

from audit.contracts.attack import State
from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError

FORMAT = 1
MAX_BYTES = 1_000_000_000
_KEY = "meter-audit"


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFile:
    """What an attack learnt, and what it was trained on."""

    state: State
    attack: str  # its name, never the place of its code
    parameters: dict[str, Any] = field(default_factory=dict)
    defense: str
    secret: str
    questions: list[str]  # those that it had the truth to learn
    interval_minutes: int  # of the release that it was trained on
    run_interval_minutes: int  # of the run times that it gives
    confidential: bool  # whether it could betray real homes
    guarantee: dict[str, Any] | None = None

    def description(self) -> dict[str, Any]:
        return {"format": FORMAT} | {each.name: getattr(self, each.name) for each in fields(self)[1:]}

    def to_bytes(self) -> bytes:
        state = {name: np.asarray(values, order="C") for name, values in self.state.items()}
        for name, values in state.items():
            if values.dtype.kind not in "biuf" or np.isnan(values).any():
                raise AuditError(f"{self.attack} cannot be saved: its {name} is not an array of numbers.")
        if sum(values.nbytes for values in state.values()) > MAX_BYTES:
            raise AuditError(f"{self.attack} cannot be saved: it is larger than {MAX_BYTES // 10**6} MB.")
        header = self.description() | {"sha256": _checksum(self.description(), state)}
        return safetensors.numpy.save(state, {_KEY: json.dumps(header, default=str)})

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Raises `AuditError` unless the file is whole and of a format that this release knows."""
        path = Path(path)
        if not path.is_file():
            raise AuditError(f"There is no model file {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise AuditError(f"{path} is not a model file: it is larger than {MAX_BYTES // 10**6} MB.")
        with blaming(path), safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            if header["format"] > FORMAT:
                raise AuditError(
                    f"{path} is a model of format {header['format']}, newer than the format {FORMAT} that this "
                    "release reads. Upgrade meter-audit."
                )
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
            if header.pop("sha256") != _checksum(header, state) or header.pop("format") != FORMAT:
                raise ValueError("its checksum does not match")
            model = cls(state=state, **header)
            model._check()
        return model

    def _check(self) -> None:
        """A checksum is no signature: whoever wrote the file may have put anything in it."""
        if not all(isinstance(each, str) for each in (self.attack, self.defense, self.secret)):
            raise ValueError("its names are not text")
        if not isinstance(self.questions, list) or not self.questions or set(self.questions) - {"detect", "locate"}:
            raise ValueError("it neither detects nor locates")
        for minutes in (self.interval_minutes, self.run_interval_minutes):
            if type(minutes) is not int or minutes < 1 or MINUTES_PER_DAY % minutes:
                raise ValueError("its interval does not divide a day")
        if not isinstance(self.confidential, bool) or not isinstance(self.guarantee, dict | None):
            raise ValueError("its privacy marks are unreadable")
        if any(np.isnan(values).any() for values in self.state.values()):
            raise ValueError("it holds NaN")


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """For code that takes a model file's word: whatever goes wrong inside is reported as the file's fault."""
    try:
        yield
    except (AuditError, OSError, MemoryError):
        raise
    except Exception as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0][:120]
        raise AuditError(f"{path} is damaged, or is not a model written by `audit train` ({detail}).") from error


def _checksum(description: dict[str, Any], state: State) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True, default=str).encode())
    for name, values in sorted(state.items()):
        digest.update(json.dumps([name, values.dtype.str, values.shape]).encode())
        digest.update(values.tobytes())
    return digest.hexdigest()
