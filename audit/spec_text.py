"""The grammar of `name:key=value,key=value+name`. It works on text alone, so reports can use it too."""

import re
from collections.abc import Iterable, Mapping

from audit.errors import AuditError

Link = tuple[str, dict[str, str]]  # a name, and its values as they were typed

QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_NAME = re.compile(r"\s*((?![\w-]+\s*\+)[^=]+?\.py:\w+|[\w.-]+)\s*")
# A value ends at the next `,key=`, or at a `+` that starts a name; so `1e+3` stays whole.
_PAIR = re.compile(
    rf"""[:,]\s*([\w-]+)\s*=\s*((?:{QUOTED}|[^"'])+?)\s*"""
    r"(?=$|,\s*[\w-]+\s*=|\+\s*(?:[A-Za-z][\w-]*\s*(?:$|[:+])|[^+,=]+\.py:))"
)


def split_spec(text: str) -> list[Link]:
    """The links of a chain. Empty if the text is no spec."""
    links: list[Link] = []
    at = 0
    while name := _NAME.match(text, at):
        at, values = name.end(), {}
        while pair := _PAIR.match(text, at):
            if pair[1] in values:
                raise AuditError(f"{text!r} sets {pair[1]} twice. To sweep it, write {pair[1]}=A/B.")
            values[pair[1]], at = pair[2], pair.end()
        links.append((name[1], values))
        if at == len(text):
            return links
        if text[at] != "+":
            break
        at += 1
    return []


def join_spec(links: Iterable[tuple[str, Mapping[str, str]]]) -> str:
    return "+".join(f"{name}:{','.join(map('='.join, values.items()))}" if values else name for name, values in links)
