import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from audit import AuditError
from audit.contracts import Defense, NoiseSource, NoNoise
from audit.contracts.chain import Chain
from audit.contracts.privacy import largest_shift, smallest_epsilon
from audit.plugins.specs import defenses_from
from audit.scoring.epsilon import clopper_pearson_epsilon
from defenses.dp import Dp


@pytest.fixture
def guarantee(homes):
    """For a year of half hours."""
    return lambda spec: defenses_from([spec])[0].guarantee(homes(np.zeros((1, 365, 48))))


class Spy(NoNoise):
    """Keeps what would get noise, and the scale asked for."""

    def gaussian(self, kwh, scale):
        self.kwh, self.scale = kwh.copy(), scale
        return kwh

    laplace = gaussian


@pytest.mark.parametrize(("epsilon", "sigma"), [(0.1, 30.749566), (1, 3.730632), (8, 0.600229)])
def test_analytic_gaussian(epsilon, sigma):
    assert 1 / largest_shift(epsilon=epsilon, delta=1e-5) == pytest.approx(sigma, abs=1e-6)
    assert smallest_epsilon(shift=1 / sigma, delta=1e-5) == pytest.approx(epsilon, rel=1e-5)


def test_a_large_epsilon_gets_more_noise_than_the_textbook_gives():
    assert 1 / largest_shift(epsilon=16, delta=1e-5) == pytest.approx(0.344, abs=1e-3)


@pytest.mark.parametrize("epsilon", [1e-6, 1, 1e6])
@pytest.mark.parametrize("delta", [1e-300, 1e-12, 0.999])
def test_extreme_budgets_work(guarantee, epsilon, delta):
    found = guarantee(f"dp:epsilon={epsilon},delta={delta},unit=reading")
    assert 0 < found["noise_scale_kwh"] < math.inf
    assert epsilon < found["household_epsilon"] < math.inf


@pytest.mark.parametrize(
    ("unit", "b", "sigma"), [("reading", 2, 7.461), ("day", 96, 51.69), ("household", 35040, 987.6)]
)
def test_the_noise_of_each_unit(guarantee, unit, b, sigma):
    assert guarantee(f"dp:unit={unit},delta=0")["noise_scale_kwh"] == pytest.approx(b)
    assert guarantee(f"aggregate+dp:unit={unit}")["noise_scale_kwh"] == pytest.approx(sigma, rel=1e-4)


@pytest.mark.parametrize(
    ("spec", "epsilon"),
    [
        ("dp", 1),
        ("dp:unit=day,delta=0", 365),
        ("dp:unit=reading,delta=0", 17520),
        ("dp:unit=reading,delta=0+coarsen:minutes=1440", 17520),
        ("aggregate+coarsen:minutes=720+dp:unit=reading,delta=0", 730),
        ("dp:unit=reading", smallest_epsilon(shift=math.sqrt(17520) / 3.730632, delta=1e-5)),
        ("fourier:epsilon=1,unit=day", 365),
    ],
)
def test_household_epsilon(guarantee, spec, epsilon):
    assert guarantee(spec)["household_epsilon"] == pytest.approx(epsilon, rel=1e-5)


def test_the_default_unit_is_the_household_and_export_widens_the_range(guarantee):
    assert guarantee("dp")["unit"] == "household"
    assert guarantee("dp:unit=reading,delta=0,export_kw=6")["noise_scale_kwh"] == 5
    assert guarantee("fourier") is guarantee("aggregate+noise") is None


def test_fourier_noise_is_sized_for_the_orthonormal_transform(release, guarantee):
    spec, spy = "fourier:k=5,epsilon=1,unit=day,clip_kw=2", Spy()
    np.testing.assert_allclose(release(spec, np.ones((1, 48)), spy), 1, atol=1e-3)
    assert spy.kwh.max() == pytest.approx(math.sqrt(48), abs=1e-3)  # the default transform gives 48
    assert spy.scale == pytest.approx(15.49 + 0.01, abs=0.005)  # a watt-hour for rounding each of ten parts


@pytest.mark.parametrize(("delta", "sd"), [(0, 2 * math.sqrt(2)), (1e-5, 7.461)])
def test_every_cell_gets_noise_gaps_too(release, delta, sd):
    released = release(f"dp:unit=reading,delta={delta}", np.full((500, 48), np.nan))
    assert released.std() == pytest.approx(sd, rel=0.03)
    assert abs(released.mean()) < 0.15


def test_homes_are_clipped_before_they_are_summed(release):
    kwh = np.array([[50, np.nan, -3], [1, np.nan, 1], [1, 1, 1]]).repeat(16, axis=1)
    np.testing.assert_array_equal(release("aggregate:size=3+dp", kwh, NoNoise())[0, ::16], [4, 1, 2])


def test_a_huge_sum_is_exact_to_the_watt_hour(release):
    kwh, spies = np.full((30_000, 1), 90.001), [Spy(), Spy()]
    for spy, first in zip(spies, (0, 1e9), strict=True):
        kwh[0] = first
        release("aggregate+dp:clip_kw=4.01", kwh, spy)
    assert np.rint(1000 * spies[1].kwh) - np.rint(1000 * spies[0].kwh) == 96_240


any_reading = st.floats(width=32) | st.floats(-3, 6, width=32)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    kwh=arrays(np.float32, (4, 2, 24), elements=any_reading),
    unit=st.sampled_from(["reading", "day", "household"]),
    delta=st.sampled_from([0, 1e-5]),
    clip=st.floats(0.001, 5),
    chain=st.sampled_from(
        ["dp:", "aggregate+dp:", "round+aggregate+coarsen:minutes=120+dp:", "aggregate+fourier:epsilon=1,"]
    ),
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_neighbours_never_move_the_noised_values_past_the_bound(release, homes, kwh, unit, delta, clip, chain):
    spec, first, second = f"{chain}unit={unit},delta={delta},clip_kw={clip},export_kw=0.7", kwh[:3], kwh[:3].copy()
    part = {"reading": (0, 0), "day": (0,), "household": ()}[unit]
    second[0][part] = kwh[3][part]
    spies = Spy(), Spy()
    for spy, data in zip(spies, (first, second), strict=True):
        release(spec, data, spy)
    moved_wh = np.rint(1000 * spies[0].kwh) - np.rint(1000 * spies[1].kwh)
    claimed = defenses_from([spec])[0].guarantee(homes(first))
    assert np.linalg.norm(moved_wh.ravel(), 2 if delta else 1) <= 1000 * claimed["sensitivity_kwh"] * (1 + 1e-12)
    assert spies[0].scale == spies[1].scale == claimed["noise_scale_kwh"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("dp:epsilon=0", "above 0"),
        ("dp:epsilon=-1", "above 0"),
        ("dp:delta=1", "below 1"),
        ("dp:epsilon=1e-30,delta=0", "Raise epsilon"),
        ("battery+dp:unit=reading", "Use unit=household"),
        ("battery+aggregate+dp:unit=day", "Use unit=household"),
        ("battery+fourier:epsilon=1,unit=day", "Use unit=household"),
        ("fourier+round+dp:unit=reading", "Use unit=day"),
        ("aggregate+round+dp", "round between aggregate and dp"),
        ("aggregate+battery+dp", "battery between aggregate and dp"),
        ("dp+aggregate+dp", "already private"),
        ("aggregate+dp+dp", "already private"),
    ],
)
def test_what_would_void_the_guarantee_is_refused(guarantee, spec, words):
    with pytest.raises(AuditError, match=words):
        guarantee(spec)


@pytest.mark.parametrize("spec", ["battery+dp", "fourier+dp:unit=day", "dp:unit=reading+battery", "dp+aggregate"])
def test_sound_chains_keep_the_guarantee(guarantee, spec):
    assert guarantee(spec)["epsilon"] == 1


def test_a_step_that_might_mix_homes_cannot_come_before_dp():
    class Unknown(Defense):
        pass

    with pytest.raises(AuditError, match="declares no reach"):
        Chain([Unknown(), Dp()])


class HalfNoise(Dp):
    def scale_kwh(self, days, slots):
        return super().scale_kwh(days, slots) / 2


class Unclipped(Dp):
    def clipped_wh(self, readings):
        return readings.kwh * 1000


@pytest.mark.parametrize("delta", [0, 0.01])
@pytest.mark.parametrize(("mechanism", "broken"), [(Dp, False), (HalfNoise, True), (Unclipped, True)])
def test_the_empirical_bound_catches_a_broken_mechanism(homes, mechanism, broken, delta):
    trials, noise = 50_000, NoiseSource(np.random.default_rng(0))
    defense = mechanism(epsilon=1, delta=delta, clip_kw=1)
    absent, heavy = (defense.apply(homes(np.full((trials, 1), kwh)), noise).kwh for kwh in (0, 100))
    threshold = 36  # beyond the clip bound of 24 kWh, where the two differ most
    bound = clopper_pearson_epsilon(
        false_positives=(absent > threshold).sum(),
        negatives=trials,
        false_negatives=(heavy <= threshold).sum(),
        positives=trials,
        delta=delta,
    )
    assert bound > 1 if broken else 0.5 < bound <= 1
