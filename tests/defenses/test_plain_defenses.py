"""The defenses without a guarantee, and chains of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from audit import AuditError
from audit.plugins.specs import defenses_from

NAN = np.nan
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
readings_wh = arrays(int, (4, 2, 24), elements=st.integers(-3000, 9000))


def test_none_changes_nothing(release):
    np.testing.assert_array_equal(release("none", [[1, NAN]]), [[1, NAN]])


def test_coarsening_sums_and_a_block_with_a_gap_is_missing(release):
    np.testing.assert_array_equal(release("coarsen:minutes=720", [[1, 2, 3, 4], [1, NAN, 3, 4]]), [[3, 7], [NAN, 7]])


@seeded
@given(readings_wh, st.sampled_from(["coarsen:minutes=180", "coarsen:minutes=1440", "aggregate:size=2", "fourier"]))
def test_energy_is_kept(release, wh, spec):
    released = release(spec, wh / 1000, groups=[0, 1, 1, 0])
    np.testing.assert_allclose(released.sum((0, 2)), wh.sum((0, 2)) / 1000, atol=1e-3)


@pytest.mark.parametrize("minutes", [30, 90, 420])
def test_an_interval_that_does_not_fit_is_refused(release, minutes):
    with pytest.raises(AuditError, match=r"does not fit readings every 60 minutes.*60, 120, 180"):
        release(f"coarsen:minutes={minutes}", np.ones((1, 24)))


def test_rounding_takes_halves_upward(release):
    released = release("round:wh=100", [[0.049, 0.05, 0.25, 0.35, -0.05, NAN]])
    np.testing.assert_array_equal(released, np.float32([[0, 0.1, 0.3, 0.4, 0, NAN]]))


@pytest.mark.parametrize(("slots", "sd_kwh"), [(24, 2), (96, 0.5)])
def test_noise_is_a_power_and_keeps_gaps(release, slots, sd_kwh):
    kwh = np.ones((400, slots))
    kwh[0, 0] = NAN
    released = release("noise:kw=2", kwh)
    assert np.isnan(released).sum() == 1
    assert np.nanstd(released) == pytest.approx(sd_kwh, rel=0.03)
    assert np.nanmean(released) == pytest.approx(1, abs=0.06)


def test_fourier_keeps_slow_waves_only(release):
    turn = np.arange(48) / 48 * 2 * np.pi
    slow = 2 + np.sin(4 * turn)
    np.testing.assert_allclose(release("fourier:k=5", [slow + np.cos(5 * turn)]), [slow], atol=1e-5)


def test_fourier_keeps_gaps_and_does_not_take_them_for_zero(release):
    np.testing.assert_allclose(release("fourier:k=2", [[3, NAN, 3, 3], [NAN] * 4]), [[3, NAN, 3, 3], [NAN] * 4])


def test_fourier_refuses_more_coefficients_than_a_day_has(release):
    with pytest.raises(AuditError, match="k can be at most 3"):
        release("fourier:k=5", np.ones((1, 4)))


@pytest.mark.parametrize(
    ("spec", "demand", "shown"),
    [
        ("method=best-effort,capacity_kwh=2", [1, 1, 3, 3, 0, 0], [1, 1, 2, 3, 1, 1]),
        ("method=best-effort,capacity_kwh=2", [NAN, 1, NAN, 3, 3, 0], [NAN, 1, NAN, 2, 3, 1]),
        ("method=lazy,capacity_kwh=4", [0.25, 0.5, 1.5, 2.75, 0.25, 0.25], [0, 0, 2, 2, 1, 1]),
        # Empty after one interval, it charges at full rate to 80%, and the target moves from 0 halfway to 0.1.
        ("method=nill,capacity_kwh=2,target_kw=0", [1, 0.1, 0.1, 0.1, 0.1, 0.1], [0, 1, 1, 0.05, 0.05, 0.05]),
        # Full after one interval, it draws 0.5 A under the demand until half empty, then aims at 1.5.
        ("method=nill,capacity_kwh=2,target_kw=0.5", [1, 1, 1, 1, 1, 1], [2, 0.54, 0.54, 0.54, 1.5, 1.5]),
    ],
)
def test_battery(release, spec, demand, shown):
    np.testing.assert_allclose(release(f"battery:{spec},power_kw=0.25", [demand]), [shown], atol=1e-6)


@seeded
@given(readings_wh, st.sampled_from(["best-effort", "nill", "lazy"]), st.floats(0.1, 3), st.floats(2, 10))
def test_a_battery_keeps_its_limits(release, wh, method, power, hours):
    kwh, capacity = np.where(wh % 7, wh / 1000, NAN), power * hours
    released = release(f"battery:method={method},power_kw={power},capacity_kwh={capacity}", kwh)
    np.testing.assert_array_equal(np.isnan(released), np.isnan(kwh))
    flow = np.nan_to_num(released - kwh).reshape(4, -1)
    assert np.abs(flow).max() <= power + 1e-4
    assert np.abs(flow.cumsum(1)).max() <= capacity / 2 + 1e-3


def test_lazy_stepping_needs_room_for_two_steps(release):
    with pytest.raises(AuditError, match="96 kWh"):
        release("battery:method=lazy", [[1]])


def test_a_chain_runs_in_order(release):
    kwh = [[0.04, 0.04]]
    assert release("coarsen:minutes=1440+round:wh=100", kwh) == np.float32(0.1)
    assert release("round:wh=100+coarsen:minutes=1440", kwh) == 0


def test_a_chain_sums_once():
    with pytest.raises(AuditError, match="only once"):
        defenses_from(["aggregate+aggregate"])[0].groups(100, {})
