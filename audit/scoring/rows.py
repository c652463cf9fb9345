"""A row of results.json. reports/results.schema.json describes its stored form."""

from typing import Any, NamedTuple, NotRequired, TypedDict

Metric = dict[str, float] | None  # value, low and high; None where undefined


class Few(TypedDict):
    """What an attack shows of a small set of homes, judged by themselves."""

    text: str  # whom it concerns, in words
    whom: str
    homes: int
    found: int
    p_value: float  # corrected for the sets that were tried
    leaks: bool


class Row(TypedDict):
    """One attack's answer to one question under one defense. Games add fields of their own, such as curves."""

    attack: str
    question: str
    secret: str | None
    defense: str
    control: str  # the defense under which the same attack must leak
    guess: bool  # whether the attack ignores the readings
    metrics: dict[str, Metric]
    sample: dict[str, int]
    verdict: NotRequired[str | None]  # once judged; None for a private model's own score
    reason: NotRequired[str]
    error: NotRequired[str]  # the type of the exception, if the row failed
    price: NotRequired[bool]  # whether this is a private model's own score
    repeats: NotRequired[int]
    resampling: NotRequired[dict[str, Any]]
    found_runs: NotRequired[str]
    few: NotRequired[Few]
    canaries: NotRequired[dict[str, Any]]


class Skip(NamedTuple):
    """An attack that did not run. It `blocks` the verdict `holds` if its question still applies."""

    attack: str
    defense: str
    reason: str
    question: str | None = None
    secret: str | None = None
    blocks: bool = False
