"""The pictured home: which one it is, and how its runs are drawn."""

import base64
import io
import zlib

import numpy as np
import pytest
from PIL import Image

import audit
from audit import Defense, Results
from audit.results import pictures
from reports.heatmaps import heatmaps


def packed(cells):
    return base64.b64encode(zlib.compress(cells.astype(np.uint8).tobytes())).decode()


def pixels(url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def test_found_missed_and_false_runs_are_apart_on_a_stretch_with_runs(record):
    levels, true, found = np.zeros((3, 365, 96))
    true[200:228, 40:48] = found[200:228, 42:52] = 1
    levels[203, 10], levels[204, 20] = 63, 255
    heatmap = {"slots": 96, "members": 1, "levels": packed(levels)}
    record["pictures"][0] |= {"days": 365, "true_runs": packed(true), "heatmaps": {"none": heatmap}}
    record["results"] = [row | {"found_runs": packed(found)} for row in record["results"] if "found_runs" in row]

    (drawn,), _ = heatmaps(record, 10**6)
    assert drawn.days == range(200, 228)
    assert (pixels(drawn.readings)[10, 3], pixels(drawn.readings)[20, 4]) == (14, 15)
    assert len({pixels(drawn.runs)[slot, 0] for slot in (0, 40, 44, 50)}) == 4
    assert drawn.hours == {"found": 42, "missed": 14, "false": 28}
    page = Results(record).to_html()
    for words in ("18 Dec 2023", "14 Jan 2024", "missed&nbsp;14&nbsp;h"):
        assert words in page


@pytest.mark.parametrize("first_day", ["2018-10-29", "2024-01-08"])
def test_the_pictured_pump_runs_in_winter_too(first_day):
    options = {"attacks": "threshold", "households": 60, "days": 49, "interval_minutes": 60, "folds": 2}
    (drawn,), _ = heatmaps(audit.run(from_date=first_day, **options).record, 10**6)
    assert drawn.hours["found"] + drawn.hours["missed"] > 28


class Reverses(Defense):
    """Releases every home as it is, in another order."""

    kind = "detached"

    def apply(self, readings, noise, groups=None):
        return readings.take(np.arange(len(readings))[::-1])


def detached_pictures(seed):
    options = {"households": 20, "days": 7, "interval_minutes": 60, "folds": 2, "seed": seed}
    results = audit.run(attacks="presence", defenses=[Reverses], **options)
    return results.record["pictures"][0]["heatmaps"], results.to_html()


def test_a_detached_plug_in_is_never_pictured():
    assert list(detached_pictures(0)[0]) == ["none"]


def test_a_detached_picture_owes_nothing_to_the_audited_homes(monkeypatch):
    monkeypatch.setattr(pictures, "is_built_in", lambda _: True)
    (first, page), (second, _) = detached_pictures(0), detached_pictures(1)
    assert first["Reverses"] == second["Reverses"]
    assert "not this home, but one row that it makes from 20 simulated homes" in page


def test_the_page_stays_under_3_mb_with_the_worst_pictures(grid):
    noise = {"slots": 1440, "members": 1, "levels": packed(np.random.default_rng(0).integers(64, size=(28, 1440)))}
    picture = grid.record["pictures"][0] | {"days": 28, "true_runs": ""}
    picture["heatmaps"] = {f"jitter:kw={kw}": noise for kw in range(120)}
    page = Results(grid.record | {"pictures": [picture], "command": "audit run " * 90_000}).to_html()
    assert len(page.encode()) < 3_000_000
    assert "more pictures would make this file too large" in page
