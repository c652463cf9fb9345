"""The randomness of a real release. All of it comes from the operating system, and none of it is kept."""

import os

import numpy as np

from audit.data.readings import Ids, Ints

_LETTERS = np.frombuffer(b"bcdfghjkmnpqrstz", np.uint8)  # no digits and no words, so nothing like a real id
_PSEUDONYM_LETTERS = 20


def random_order(count: int) -> Ints:
    return np.frombuffer(os.urandom(8 * count), np.uint64).argsort()


def pseudonyms(count: int) -> Ids:
    """Fresh names, sorted. With 80 bits each, no two are the same."""
    letters = _LETTERS[np.frombuffer(os.urandom(_PSEUDONYM_LETTERS * count), np.uint8) % len(_LETTERS)]
    return np.sort(letters.view(f"S{_PSEUDONYM_LETTERS}")).astype(str).astype(object)
