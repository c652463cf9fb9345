"""The `audit` command. Each subcommand is a module here with an `Options` class and `main(options)`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

import audit
from audit.datasets.option import offered, provided
from audit.errors import AuditError
from audit.parameters import REQUIRED, Parametrised

COMMANDS = {
    "run": "Run attacks against defenses, and say what still leaks.",
    "inspect": "Say how files of readings were understood, and their quality.",
    "plan": "List what can be released with a proof, and with what error.",
    "protect": "Write the protected release.",
    "simulate": "Write simulated readings, labels and run times.",
    "train": "Fit an attack once and save it.",
    "predict": "Apply a saved attack to other homes.",
    "report": "Draw the report again from results.json.",
    "compare": "Compare two results, and fail on a regression.",
    "releases": "Show what was released and how much privacy is spent.",
    "list": "List attacks, defenses and suites, with their parameters.",
}
_NO_MEMORY = "Memory ran out. Use fewer days, with --from and --to, or in an audit fewer homes, with --households."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AuditError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def _declare(parser: argparse.ArgumentParser, options: type[Parametrised]) -> None:
    for name, each in offered(options).items():
        has_default = each.default not in (None, (), REQUIRED) and each.kind is not bool
        text = (each.help + (f" Default: {each.default}." if has_default else "")).replace("%", "%%")
        shown = "|".join(map(str, each.choices)) if each.choices else each.key.upper()
        flag = f"--{each.key.replace('_', '-')}"
        if each.positional:
            argument = parser.add_argument(name, nargs="+" if each.many else None, metavar=shown, help=text)
            argument.required = not each.many  # nargs="*" would refuse files that follow an option
        elif each.kind is bool:
            parser.add_argument(flag, dest=name, action="store_true", help=text)
        else:
            parser.add_argument(flag, dest=name, action="append" if each.many else "store", metavar=shown, help=text)


def _with_files(options: type[Parametrised], given: dict[str, Any]) -> dict[str, Any]:
    """Where files go by position, --dataset may stand for them."""
    for name, each in options.params.items():
        if each.positional and each.many:
            given = provided(options, given, name)
            if name not in given and each.default is REQUIRED:
                raise AuditError("Name the files or folders of readings, or public homes with --dataset.")
    return given


def _dispatch(words: Sequence[str]) -> int:
    parser = _Parser(prog="audit", description="A privacy audit for smart-meter data.")
    parser.add_argument("--version", action="version", version=f"meter-audit {audit.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, text in COMMANDS.items():
        command = commands.add_parser(
            name, help=text, description=text, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        if name in words[:1]:  # only the command that runs is imported
            module = import_module(f"audit.cli.{name}")
            _declare(command, module.Options)
    given = vars(parser.parse_args(words or ["--help"]))
    del given["command"]
    return module.main(module.Options(**_with_files(module.Options, given)))


def main(words: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 a gate failed, 2 bad input or usage. AUDIT_DEBUG=1 logs failures in full."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that is not UTF-8 lacks some signs
    logging.basicConfig(format="%(message)s")
    logging.getLogger("audit").setLevel(logging.DEBUG if os.environ.get("AUDIT_DEBUG") else logging.INFO)
    try:
        return _dispatch(sys.argv[1:] if words is None else words)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (AuditError, OSError, MemoryError) as error:
        text = _NO_MEMORY if isinstance(error, MemoryError) else str(error)
        message = "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
        print(f"audit: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("audit: Interrupted.", file=sys.stderr)
        return 130
