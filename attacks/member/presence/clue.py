"""What every clue is given, and what it gives."""

from typing import NamedTuple

from attacks.arrays.lazy import Rows
from audit.data.readings import Floats, Ints

# For each target: the higher, the likelier a member. By chance alone, a measure seldom exceeds about 1.
Measures = dict[str, Floats]


class Homes(NamedTuple):
    """Some of the candidates."""

    kw: Rows  # home × day × slot, NaN where missing
    numbers: Ints  # among all candidates


class Clue:
    """One way to look for homes in a release.

    It is built on the rivals, a fixed sample of the candidates that shows what any home would score. So a home's
    measures do not depend on which other homes are asked about.
    """

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        raise NotImplementedError
