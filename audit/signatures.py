"""Real signatures for the Python API, made from the options' one declaration.

Editors and type checkers read `audit/__init__.pyi` instead, which `python -m audit.signatures` writes.
"""

import inspect
from collections.abc import Callable
from difflib import get_close_matches
from functools import wraps
from pathlib import Path
from typing import Any, cast

import audit
from audit.datasets.option import chosen, offered, provided
from audit.errors import AuditError
from audit.parameters import REQUIRED, Param, Parametrised

STUB = Path(__file__).with_name("__init__.pyi")


class _Type(str):
    """An annotation that prints without quotes."""

    __repr__ = str.__str__


def _type(declared: Param) -> _Type:
    """What the option accepts, which is more than what it is stored as."""
    names = {"str": "str | PathLike[str]", "date": "date | str", "object": "Any"}
    one = names.get(declared.kind.__name__, declared.kind.__name__)
    if declared.choices:
        one = f"Literal[{', '.join(map(repr, declared.choices))}]"
    if one == "Any":
        return _Type(one)
    return _Type(one + f" | Sequence[{one}]" * declared.many + " | None" * (declared.default is None))


def takes[Function: Callable[..., Any]](options: type[Parametrised]) -> Callable[[Function], Function]:
    """Shows a function's `**given` as these options, in `help()` and to tab completion, and serves `dataset`."""
    params = offered(options)

    def decorate(function: Function) -> Function:
        @wraps(function)
        def checked(*files: Any, **given: Any) -> Any:
            known = {*signature.parameters, *params, *(each.key for each in params.values())}
            for key in given.keys() - known:
                guess = "".join(f" Did you mean {close}?" for close in get_close_matches(key, params, 1))
                raise AuditError(f"{key} is not known.{guess} The known ones: {', '.join(params)}.")
            if given.get("dataset") is not None:
                chosen(given["dataset"], has_files=len(files) > named_positions)
            given = provided(options, given, "data")
            if "data" not in params:  # the files go by position alone
                files += given.pop("data", ())
            return function(*files, **given)

        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        named_positions = sum(each.kind == each.POSITIONAL_OR_KEYWORD for each in own.values())
        singular = {each.key: each for each in params.values() if each.many and not each.positional}
        keywords = [_keyword(name, each) for name, each in (params | singular).items() if name not in own]
        signature = signature.replace(parameters=[*own.values(), *keywords])
        lines = [f"    {name}: {each.help}" for name, each in params.items()]
        checked.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])
        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


def _keyword(name: str, declared: Param) -> inspect.Parameter:
    default = declared.default
    if default is REQUIRED:  # a list may come by position, or under its singular
        default = () if declared.many else inspect.Parameter.empty
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=_type(declared))


def stub() -> str:
    """The text of `audit/__init__.pyi`."""
    imports = {"from collections.abc import Sequence", "from datetime import date", "from os import PathLike"}
    imports |= {"from typing import Any, Literal", "import audit.data.readings", "import pathlib", "import typing"}
    functions = []
    for name in audit.__all__:
        public = getattr(audit, name)
        if not hasattr(public, "__signature__"):
            imports.add(f"from {public.__module__} import {name} as {name}")
            continue
        signature = inspect.signature(public)
        if (module := signature.return_annotation.__module__).startswith("audit"):
            imports.add(f"import {module}")
        docstring = public.__doc__.replace("\n", "\n    ").replace("\n    \n", "\n\n")
        functions.append(f'def {name}{signature}:\n    """{docstring}\n    """\n')
    head = [
        "# Written by `python -m audit.signatures`.",
        *sorted(imports),
        "",
        "__version__: str",
        "__all__: list[str]",
        "",
    ]
    return "\n".join([*head, *functions])


if __name__ == "__main__":
    STUB.write_text(stub())
