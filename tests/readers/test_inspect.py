import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import audit
from audit.data import spill
from audit.data.readings import Readings, blocks
from audit.data.writers import write_readings
from audit.hints import FileOptions
from audit.readers import open_fleet


@pytest.fixture
def ragged(tmp_path):
    kwh = np.random.default_rng(0).gamma(2, 0.1, (4, 3, 24))
    kwh[0], kwh[1, 1, 5], kwh[2, 0, :4], kwh[2, 1, 3:9], kwh[3, 2, 12] = 0, 80, np.nan, np.nan, -2
    homes = Readings(kwh, ["idle", "mill", "patchy", "solar\x1b[2J"], date(2024, 5, 1))
    with (tmp_path / "homes.csv").open("wb") as file:
        write_readings(file, [*blocks(homes), homes.take([1]).between(0, 1)], as_csv=True)
    return homes, tmp_path / "homes.csv"


def test_quality_is_counted_and_holds_no_id(ragged):
    quality = open_fleet([ragged[1]], FileOptions())[1]
    expected = {"readings": 278, "gaps": 1, "longest_gap_hours": 6, "duplicates": 24, "coverage": round(278 / 288, 4)}
    assert quality | expected | {"zero_households": 1, "peak_households": 1, "exporting_households": 1} == quality
    assert all(type(value) in (int, float) for value in quality.values())


def test_inspect_shows_columns_and_suspicious_homes(cli, ragged):
    status, out, _ = cli("inspect", ragged[1], "--heatmap", "map.png", "--household", "mill")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert {"kwh import in kWh", "timestamp start", "All zero idle", "Absurd peaks mill"} <= set(lines)
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(cli("inspect", ragged[1], "--json")[1]) == audit.inspect(ragged[1])


def test_the_heatmap_never_replaces_an_input(cli, ragged):
    before = ragged[1].read_bytes()
    assert cli("inspect", ragged[1], "--heatmap", ragged[1])[0] == 2
    assert ragged[1].read_bytes() == before


def test_inspect_starts_without_heavy_libraries(ragged):
    code = "import audit, sys; audit.inspect(sys.argv[1]); print({'torch', 'pandas', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, ragged[1]], text=True).strip() == "set()"


def test_a_spilled_fleet_gives_any_rows_to_any_thread(ragged, monkeypatch, tmp_path):
    homes = ragged[0]
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    monkeypatch.setattr("audit.readers.IN_MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    fleet = open_fleet([homes.take([2, 0]), homes.take([3, 1])], FileOptions())[0]
    assert not isinstance(fleet, Readings)
    assert list(tmp_path.iterdir()) == [ragged[1]]
    wanted = np.random.default_rng(0).integers(4, size=(50, 3))
    with ThreadPoolExecutor(4) as pool:
        for rows, found in zip(wanted, pool.map(fleet.take, wanted), strict=True):
            np.testing.assert_array_equal(found.kwh, homes.kwh[rows])
            assert list(found.ids) == list(homes.ids[rows])
