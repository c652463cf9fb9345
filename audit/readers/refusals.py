"""The ways in which an input is refused."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from audit.errors import AuditError

_PRIVATE_MARK = "\0"


class NoReadings(AuditError):
    """A file holds something else. Inside a folder or an archive it is passed over."""


class Unclear(AuditError):
    """A file can be read in several ways. The message ends with hints, by option name, that choose one of them."""

    def __init__(self, problem: str, **hints: str) -> None:
        super().__init__(problem)
        self.problem, self.hints = problem, hints

    def adds_to(self, earlier: "Unclear") -> bool:
        """Whether it has a hint that the earlier one lacks, or a longer list of columns for one."""
        known = earlier.hints
        return any(name not in known or value.startswith(f"{known[name]},") for name, value in self.hints.items())

    def __str__(self) -> str:
        words = [
            word
            for name, value in self.hints.items()
            for word in (f"--{name.removesuffix('_date').replace('_', '-')}", value)
        ]
        return f"{self.args[0]} For example: {shlex.join(words)}"


class UnclearTime(Unclear, NoReadings):
    """A file has numbers that could be stamps, and no others."""


class TrialOver(Exception):
    """Hints have been tried on enough readings."""


def private(text: str) -> str:
    """Part of a message that may be a home's id, and that only `inspect` shows."""
    return f"{_PRIVATE_MARK} {text!r}{_PRIVATE_MARK}"


@contextmanager
def showing_private(is_shown: bool) -> Iterator[None]:
    """Keep or drop the private parts of a refusal."""
    try:
        yield
    except AuditError as error:
        error.args = (re.sub(f"{_PRIVATE_MARK}(.*?){_PRIVATE_MARK}", r"\1" * is_shown, error.args[0]),)
        if isinstance(error, Unclear) and not is_shown:  # a cell that looks like a channel may yet be a home
            error.hints = {name: re.sub("=.*", "=VALUE", value) for name, value in error.hints.items()}
        raise


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which file a fault is in."""
    try:
        yield
    except AuditError as error:
        if name and not error.args[0].startswith((name, "There is no file")):
            error.args = (f"{name}: {error.args[0]}",)
        raise


@contextmanager
def damaged(*errors: type[BaseException]) -> Iterator[None]:
    """A library's own message may quote the file, so it is not passed on."""
    try:
        yield
    except AuditError:
        raise
    except errors:
        raise AuditError("The file is damaged, cut short or protected by a password.") from None
