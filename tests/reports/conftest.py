import copy
import json

import numpy as np
import pytest

import audit
from audit import Attack, Defense, param

MARKUP = "=<img src=x onerror=alert(1)>[bold]&|_{{7*7}}"


class Above(Attack):
    """Flags whatever lies above a level."""

    questions = ("detect", "locate")
    kw: float = param(1.0, "The level.")

    def detect(self, release):
        return (release.filled_kw() > self.kw).mean((1, 2))

    def locate(self, release, slots):
        return release.resampled(slots).filled_kw() > self.kw


class Blank(Defense):
    """Releases zeros."""

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(np.zeros_like(readings.kwh))


@pytest.fixture(scope="session")
def small():
    return audit.run(attacks=[Above(kw=0.8)], defenses=["coarsen", Blank], households=80, days=14, device="cpu")


@pytest.fixture(scope="session")
def grid():
    """Eight attacks against twelve defenses."""
    defenses = ["coarsen:minutes=30/60/240/1440", "noise:kw=0.5/2/8", "aggregate:size=4", "round", "dp"]
    defenses += ["aggregate:size=4+dp:epsilon=5,unit=day"]
    attacks = [*(Above(kw=kw) for kw in np.linspace(0.4, 2.2, 7).round(1)), "mean-load"]
    return audit.run(attacks=attacks, defenses=defenses, households=24, days=7, folds=2, device="cpu")


@pytest.fixture(scope="session")
def proved():
    """The defense that holds is named last."""
    defenses = ["coarsen:minutes=1440", "dp:epsilon=0.5"]
    return audit.run(attacks="mean-load", defenses=defenses, households=120, days=7, folds=2, device="cpu")


@pytest.fixture
def record(small):
    return copy.deepcopy(small.record)


@pytest.fixture
def saved(tmp_path):
    def save(record, name="results.json"):
        (tmp_path / name).write_text(json.dumps(record))
        return tmp_path / name

    return save


@pytest.fixture
def markup():
    return MARKUP


@pytest.fixture
def hostile(record, saved):
    """A record with markup and a terminal's escape code wherever a user's text can be."""
    text, quoted = json.dumps(record), json.dumps(MARKUP + "\x1b[2J")
    for word in ("pool", "Blank", "Above:kw=0.8", record["command"], "Flags whatever lies above a level."):
        text = text.replace(json.dumps(word), quoted)
    record = json.loads(text)
    record["pictures"][0]["household_id"] = record["device"] = MARKUP
    record["data"]["quality"] = {MARKUP: "W" * 300}
    record["skipped"] = [{"attack": MARKUP, "defense": "none", "reason": MARKUP}]
    published = {"attack": MARKUP, "metric": MARKUP, "value": 0.955, "note": MARKUP, "ours": None}
    record["suite"] = {"name": MARKUP, "description": MARKUP, "published": [published]}
    return audit.Results.load(saved(record))
