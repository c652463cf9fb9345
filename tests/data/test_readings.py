from datetime import date

import numpy as np

from audit.data.readings import Readings, Subset, load, numbered, run_spans

nan = np.nan


def readings(kwh):
    return Readings(np.array(kwh, float), numbered(len(kwh)), date(2024, 1, 1))


def test_short_gaps_are_filled_forward_and_long_ones_with_zero():
    gappy = readings([[[6, nan, nan, 12], [nan] * 4, [6, 6, 6, 18]], [[nan, 6, 6, 6], [6] * 4, [6, 6, 12, nan]]])
    assert gappy.filled_kw().tolist() == [[[1, 1, 1, 2], [0] * 4, [1, 1, 1, 3]], [[0, 1, 1, 1], [1] * 4, [1, 1, 2, 2]]]
    assert np.isnan(gappy.kwh).sum() == 8


def test_resampling_keeps_energy_and_gaps():
    day = readings([[[1, 2, 3, 4], [1, nan, 3, 4]]])
    np.testing.assert_equal(day.resampled(2).kwh, [[[3, 7], [nan, 7]]])
    np.testing.assert_allclose(day.resampled(3).kwh[0, 0], [1 + 2 / 3, 4 / 3 + 2, 1 + 4], rtol=1e-6)


def test_a_subset_reads_its_homes_and_days():
    whole = readings(np.arange(24).reshape(3, 4, 2))
    part = load(Subset(whole, np.array([2, 0]), 1, 3))
    assert (part.ids.tolist(), part.first_day) == (["3", "1"], date(2024, 1, 2))
    assert part.kwh.tolist() == [[[18, 19], [20, 21]], [[2, 3], [4, 5]]]


def test_runs_pass_midnight_but_not_into_the_next_home():
    on = np.array([[[0, 1], [1, 1]], [[1, 0], [0, 0]]], bool)
    assert np.stack(run_spans(on), 1).tolist() == [[0, 1, 4], [1, 0, 1]]
