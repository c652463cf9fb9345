"""The names of released rows, and the key that leads back from them."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from audit.data.readings import Ids, Ints
from audit.errors import AuditError
from audit.publishing.entry import NO_GROUP
from audit.publishing.ledger import Ledger
from audit.publishing.randomness import PSEUDONYM_LETTERS, spelt
from audit.releases.blocks import members_of


def lasting_names(ledger: Ledger, grouping: str, numbers: Ints) -> Ids:
    """The pseudonyms of these groups, the same in every release, so that a recipient can join the months."""
    return spelt(ledger.keyed(f"sum {grouping} {number}", PSEUDONYM_LETTERS) for number in numbers)


def sum_names(values: Ids, row_of_home: Ints, size: int, ids: Ids) -> Ids:
    """Each sum's value in the grouping column. The prefixes keep it from being run as a spreadsheet's formula."""
    known, names = set(map(str, ids)), []
    for members in members_of(row_of_home):
        if row_of_home[members[0]] == NO_GROUP:
            continue
        found, counts = np.unique(values[members], return_counts=True)
        value = next((each for each, count in zip(found, counts, strict=True) if each and count >= size), None)
        if value is not None and not known.isdisjoint(_phrases(value)):
            raise AuditError("A value of the grouping column holds a household's id. Leave out --name-sums.")
        names.append("rest" if value is None else f"sum-{value}" if len(found) == 1 else f"rest-and-{value}")
    return np.array(names, object)


def _phrases(text: str) -> Iterator[str]:
    """Every stretch of the text that cuts no word or number in two."""
    inside = {at for word in re.finditer(r"\d+|[^\W\d_]+", text) for at in range(word.start() + 1, word.end())}
    edges = [at for at in range(len(text) + 1) if at not in inside]
    return (text[start:end] for start in edges for end in edges if start < end)


def key_rows(ids: Ids, names: Ids, row_of_home: Ints, columns: Mapping[str, Ids]) -> Iterator[tuple[str, ...]]:
    """The key as a table. A home that was withheld has an empty pseudonym."""
    yield ("household_id", "pseudonym", *columns)
    yield from zip(ids, np.where(row_of_home == NO_GROUP, "", names[row_of_home]), *columns.values(), strict=True)
