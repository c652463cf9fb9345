"""The randomness of a real release. All of it comes from the operating system, and none of it is kept."""

import os
from collections.abc import Iterable

import numpy as np

from audit.data.readings import Ids, Ints

_LETTERS = np.frombuffer(b"bcdfghjkmnpqrstz", np.uint8)  # no digits and no words, so nothing like a real id
PSEUDONYM_LETTERS = 20


def random_order(count: int) -> Ints:
    return np.frombuffer(os.urandom(8 * count), np.uint64).argsort()


def pseudonyms(count: int) -> Ids:
    """Fresh names, sorted. With 80 bits each, no two are the same."""
    return np.sort(spelt([os.urandom(PSEUDONYM_LETTERS * count)]))


def spelt(random_bytes: Iterable[bytes]) -> Ids:
    """A name for every `PSEUDONYM_LETTERS` of these bytes."""
    letters = _LETTERS[np.frombuffer(b"".join(random_bytes), np.uint8) % len(_LETTERS)]
    return letters.view(f"S{PSEUDONYM_LETTERS}").astype(str).astype(object)
