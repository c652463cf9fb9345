import numpy as np
import pytest

import audit
from audit import AuditError
from audit.contracts import NoNoise
from audit.data import readings
from audit.plugins.specs import defenses_from
from audit.releases.blocks import draw_groups, group_rule, plan_blocks
from defenses.aggregate import Aggregate

NAN = np.nan


@pytest.mark.parametrize("households", [15, 29, 30, 44, 537])
def test_leftover_homes_join_full_groups(households):
    sizes = np.bincount(Aggregate().groups(households, {}))
    assert len(sizes) == households // 15
    assert sizes.min() >= 15


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("aggregate:size=50", "there are only 20"),
        ("aggregate:size=1", "at least 2"),
        ("aggregate:quorum=1", "at least 2"),
        ("aggregate:size=5,quorum=6", "larger than the size"),
        ("aggregate:size=2,by=meter", "no value of the column 'meter' is shared by 2"),
        ("aggregate:by=feeder", "needs a --labels file"),
    ],
)
def test_impossible_groups_are_refused(spec, words):
    with pytest.raises(AuditError, match=words):
        draw_groups(defenses_from([spec])[0], np.arange(20), {"meter": readings.numbered(20)})


@pytest.mark.parametrize(
    ("values", "groups"),
    [("aaaabbbc", "00001111"), ("aaabbbc ", "00011100"), ("aaabc d", "0001111"), ("aaa   ", "000111")],
)
def test_groups_by_a_column_are_never_too_small(values, groups):
    column = np.array([value.strip() for value in values], object)
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(column))
        found = draw_groups(Aggregate(size=3, by="feeder"), order, {"feeder": column})
        assert "".join(map(str, found)) == groups


@pytest.mark.parametrize(("size", "least"), [(2, 2), (3, 3), (4, 3), (15, 10)])
def test_gaps_never_leave_a_sum_of_few_homes(release, size, least):
    kwh = np.where(np.arange(size)[:, None] < np.arange(16), 1, NAN)  # slot n has n readings
    counts = np.minimum(np.arange(16), size)
    np.testing.assert_array_equal(release(f"aggregate:size={size}", kwh), [np.where(counts < least, NAN, counts)])


def test_a_full_quorum_withholds_every_sum_with_a_gap(release):
    released = release("aggregate:size=5,quorum=5", [[1, NAN]] + [[1, 1]] * 4)
    np.testing.assert_array_equal(released, [[5, NAN]])


def test_ragged_homes_keep_most_of_their_energy(shared, release):
    kwh = audit.read(shared / "data/sgsc.parquet").kwh
    groups = draw_groups(Aggregate(), np.random.default_rng(0).permutation(len(kwh)), {})
    assert np.nansum(release("aggregate", kwh, groups=groups)) > 0.9 * np.nansum(kwh)


@pytest.mark.parametrize(
    ("kwh", "settings", "passes"),
    [
        ([[1, 1]] * 14, {}, False),
        ([[1, 1]] * 15, {}, True),
        ([[1, 1]] * 14 + [[3, 3]], {}, False),
        ([[1, 1]] * 14 + [[-3, -3]], {}, False),
        ([[1, 1]] * 14 + [[3, 3]], {"rule_share": 0.2}, True),
        ([[1, 1]] * 15, {"rule_homes": 100}, False),
        ([[1, 1]] * 14 + [[3, 0]], {}, True),
        ([[1, 1]] * 14 + [[3, 0]], {"rule_days": 1}, False),
        ([[1, 1]] * 14 + [[1, NAN]], {}, False),
        ([[1, 1]] * 14 + [[1, NAN]], {"quorum": 15}, True),
        ([[NAN, NAN]] * 15, {}, False),
    ],
)
def test_the_15_15_rule(homes, kwh, settings, passes):
    fleet = homes(np.array(kwh)[:, :, None])
    rule = group_rule(Aggregate(**settings), fleet, np.zeros(len(fleet), int))
    assert rule["each"] == [{"homes": len(fleet), "passes": passes}]
    assert rule["passing"] == passes


@pytest.mark.parametrize("spec", ["aggregate:size=2", "round+aggregate:size=2+coarsen:minutes=720+dp+round:wh=7"])
def test_a_group_larger_than_a_block_is_summed_in_parts(homes, monkeypatch, spec):
    fleet, groups = homes(np.random.default_rng(0).random((24, 3, 4))), np.repeat([0, 1, 2], [2, 20, 2])
    (defense,) = defenses_from([spec])
    whole = defense.apply(fleet, NoNoise(), groups).kwh
    take, taken = readings.Readings.take, []
    monkeypatch.setattr(readings, "BLOCK_CELLS", 60)
    monkeypatch.setattr(readings.Readings, "take", lambda self, rows: taken.append(len(rows)) or take(self, rows))
    parts = [block.released(fleet, defense, NoNoise()).kwh for block in plan_blocks(fleet, groups)]
    np.testing.assert_allclose(np.concatenate(parts), whole, rtol=1e-6)
    assert max(taken) == 5
