"""Guarantees in words. An epsilon never stands without the bounds that it gives, which may be none at all."""

from collections.abc import Mapping
from typing import Any

WORTHLESS_RISK = 0.5  # an attacker this good is right three times in four


def bounds_in_words(guarantee: Mapping[str, Any]) -> str:
    bounds = f"risk by {guarantee['risk_bound']:.3g} and exposed by {guarantee['exposed_bound']:.2g}"
    if guarantee["risk_bound"] >= WORTHLESS_RISK:
        return f"That is next to no protection: it bounds {bounds}."
    return f"That bounds {bounds}."


def total_in_words(total: Mapping[str, Any]) -> str:
    releases = f"{total['releases']} release{'s' * (total['releases'] > 1)}"
    return (
        f"Total, for the home that has spent the most, over {releases} with a guarantee: "
        f"epsilon {total['epsilon']:,.4g}, delta {total['delta']:g}. {bounds_in_words(total)}"
    )


def printable(text: object) -> str:
    """Text from a file, with whatever could steer a terminal spelt out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
