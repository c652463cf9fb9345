"""Under a guarantee, two fleets that differ in one home's readings give the same shape and the same note."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit

FACTS = "--from 2024-01-01 --to 2024-01-03 --interval-minutes 60"
NEIGHBOURS = {
    "two-hourly": lambda own: own[::2],
    "daily": lambda own: own[::24],
    "half-hourly": lambda own: pd.concat([own, own.assign(timestamp=own.timestamp + pd.Timedelta("30min"))]),
    "an extra day": lambda own: pd.concat([own, own[:24].assign(timestamp=own.timestamp + pd.Timedelta("2D"))]),
    "outside the period": lambda own: own.assign(timestamp=own.timestamp + pd.Timedelta("400D")),
    "all gaps": lambda own: own.assign(kwh=np.nan),
    "one reading": lambda own: own[:1],
    "huge": lambda own: own.assign(kwh=own.kwh * 1e20),
    "infinite": lambda own: own.assign(kwh=np.inf),
    "exporting": lambda own: own.assign(kwh=-own.kwh),
    "only rising": lambda own: own.assign(kwh=own.kwh.cumsum()),
    "contradictory": lambda own: pd.concat([own, own.assign(kwh=own.kwh + 1)]),
    "off the grid": lambda own: own.assign(timestamp=own.timestamp + pd.Timedelta("7min")),
}


@pytest.mark.parametrize(
    "defense", ["dp:epsilon=0.05", "dp-sums:size=4", "aggregate:size=4,rule_homes=4+coarsen+dp:epsilon=0.5"]
)
def test_one_home_changes_neither_the_shape_nor_the_note(meters, released, audited, defense):
    def published():
        shutil.copy("before.npz", "account.npz")
        note = released(f"{defense} {FACTS} --groups account.npz {record}")
        rows = pd.read_parquet("out.parquet").groupby("household_id")["timestamp"].agg(list)
        return json.dumps(note | {"id": None}), rows.tolist()

    meters()
    record = audited(defense, "inconclusive")
    released("aggregate:size=4 --accept-risk x --groups before.npz")
    frame, usual = pd.read_parquet("in.parquet"), published()
    assert {len(stamps) for stamps in usual[1]} == {3 * 24}
    own = frame.household_id == "meter-0005"
    for name, change in NEIGHBOURS.items():
        pd.concat([frame[~own], change(frame[own])]).to_parquet("in.parquet")
        assert published() == usual, name


def test_only_under_a_guarantee_does_an_audit_count_that_left_out_an_empty_home(meters, released, refused, audited):
    meters(numbers=range(31))
    frame = pd.read_parquet("in.parquet")
    frame.assign(kwh=frame.kwh.where(frame.household_id != "meter-0005")).to_parquet("in.parquet")
    assert "Leave out --interval-minutes" in refused(f"aggregate {FACTS} --to 2024-01-02 {audited('aggregate')}")
    note = released(f"dp {FACTS} --to 2024-01-02 {audited('dp')}")
    assert (note["basis"], note["households"], len(audit.read(Path("out.parquet")))) == ("attacks", 31, 31)
    assert "households" not in note["verdict_covers"]
