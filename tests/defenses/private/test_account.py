import itertools
import math

import numpy as np
import pytest

from audit.contracts import NoiseSource, NoNoise
from audit.contracts.chain import Chain
from audit.errors import AuditError
from audit.publishing.exact_noise import ExactNoise, certified
from defenses.aggregate import Aggregate
from defenses.coarsen import Coarsen
from defenses.dp import Dp
from defenses.private.account import Account, PrivateDefense
from defenses.private.bounds import quantile
from defenses.private.tallies import ClippedSum, Histogram

EDGES = np.geomspace(2**-10, 2**14, 25)


def hostile_vectors(length):
    rng = np.random.default_rng(0)
    directions = [np.ones(length), np.eye(1, length)[0], np.eye(1, length, length - 1)[0], rng.normal(size=length)]
    sizes = [0, 1e-300, 1e-3, 1 / math.sqrt(length), 1, 3, 3e38, 1e300]
    plain = [sign * size * each for each in directions for size in sizes for sign in (1, -1)]
    return plain + [np.where(np.arange(length) % 2, 7, odd) for odd in (np.nan, np.inf, -np.inf)]


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("length", [1, 2, 1000])
def test_one_home_moves_a_clipped_sum_as_far_as_stated_and_no_further(length, signed):
    totals = []
    for home in hostile_vectors(length):
        tally = ClippedSum((length,), 1.0, signed=signed)
        tally.add(np.stack([np.full(length, 0.01), home]))
        totals.append(tally.totals)
    furthest = max(np.linalg.norm(a - b) for a, b in itertools.combinations(totals, 2))
    assert 0.999 * tally.sensitivity < furthest <= tally.sensitivity


def test_one_home_moves_a_histogram_as_far_as_stated():
    totals = []
    for value in (np.nan, np.inf, -np.inf, 0, 1, 1e300):
        tally = Histogram(EDGES)
        tally.add(np.array([1, value]))
        totals.append(tally.totals)
    assert max(np.linalg.norm(a - b) for a, b in itertools.combinations(totals, 2)) == tally.sensitivity


def test_short_homes_are_summed_whole_and_by_group():
    tally = ClippedSum((2,), 5.0, groups=3)
    tally.add(np.array([[1.0, -2], [30, 40], [np.nan, 1]]), np.array([2, 0, 2]))
    assert Account(1, NoNoise()).release(tally, 1).values == pytest.approx(
        np.array([[3, 4], [0, 0], [1, -1]]), abs=1e-5
    )


def test_an_account_cannot_be_overspent():
    account = Account(0.5, NoNoise())
    parts = [account.part(0.1) for _ in range(10)]
    assert 0.2499 < sum(part.mu**2 for part in parts) <= 0.25
    for share in (1e-6, 0, -1, math.nan):
        with pytest.raises(ValueError, match="cannot be spent"):
            account.release(Histogram(EDGES), share)


@pytest.mark.parametrize("noise", [NoiseSource(np.random.default_rng(0)), ExactNoise()])
def test_the_noise_is_what_the_share_buys(noise):
    noisy = Account(0.2, noise).release(ClippedSum((50, 100), 3.0), 0.25)
    assert noisy.sd == pytest.approx(2 * 3 / 0.1)
    assert noisy.values.std() == pytest.approx(noisy.sd, rel=0.07)


def test_a_quantile_never_runs_off_into_empty_bins():
    rng = np.random.default_rng(0)
    values, tally = rng.lognormal(0, 0.7, 5000), Histogram(EDGES)
    tally.add(values)
    looks = [Account(0.03, NoiseSource(rng)).release(tally, 1) for _ in range(300)]
    assert [quantile(look, EDGES, 0.5, otherwise=9) for look in looks] == pytest.approx([1] * 300, rel=0.15)
    assert max(quantile(look, EDGES, 1, otherwise=9) for look in looks) <= 64
    assert quantile(Account(1e-4, NoiseSource(rng)).release(tally, 1), EDGES, 0.5, otherwise=9) == 9


def test_a_private_defense_follows_only_steps_that_keep_homes_apart():
    Chain([Coarsen(), PrivateDefense()])
    for links in ([Dp(), PrivateDefense()], [PrivateDefense(), Dp()], [Aggregate(), Dp(), PrivateDefense()]):
        with pytest.raises(AuditError, match="already private"):
            Chain(links)
    with pytest.raises(AuditError, match="may mix homes"):
        Chain([Aggregate(), PrivateDefense()])


def test_opendp_certifies_nearly_the_stated_epsilon():
    guarantee = PrivateDefense().guarantee(None)
    assert guarantee["mu"] == pytest.approx(0.1681, abs=1e-4)
    assert 0.6 < certified(guarantee)["household_epsilon"] < 0.7


def test_exact_noise_drawn_on_several_threads_stays_with_its_values():
    values = 1000 * np.arange(25_000).reshape(5, -1)
    noise = ExactNoise().whole_gaussian(values, 10) - values
    assert noise.std(1) == pytest.approx([10.2] * 5, rel=0.08)
    assert abs(np.corrcoef(noise[0], noise[2])[0, 1]) < 0.1
