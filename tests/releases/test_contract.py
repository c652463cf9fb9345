import numpy as np
import pytest

from audit import AuditError, Defense
from audit.data.readings import Readings, load, numbered
from audit.plugins.specs import defenses_from
from audit.releases.contract import enforce_contract
from audit.releases.guarantee import stated_guarantee
from audit.simulator.fleets import Simulation
from defenses.dp import Dp

HOMES = load(Simulation(100, days=3, slots=24))
HOMES.kwh[3, 1] = np.nan


def plug_in(values, **members):
    """A defense from a function of the readings' values and the noise source."""

    def apply(self, readings, noise, groups=None):
        kwh = values(readings.kwh, noise)
        return Readings(kwh, numbered(len(kwh)), readings.first_day)

    return type("Mine", (Defense,), {"apply": apply, **members})()


def fixed(shape, seed=1):
    return np.random.default_rng(seed).normal(0, 50, shape)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda kwh, noise: np.roll(kwh, 2, 0), "mixes rows"),
        (lambda kwh, noise: kwh[::-1], "mixes rows"),
        (lambda kwh, noise: np.sort(kwh, 0), "mixes rows"),
        (lambda kwh, noise: kwh - np.nanmean(kwh, 0), "mixes rows"),
        (lambda kwh, noise: noise.gaussian(np.roll(kwh, 1, 0), 1000), "mixes rows"),
        (lambda kwh, noise: kwh[:10], "a row for each home"),
        (lambda kwh, noise: kwh + fixed(kwh.shape), "fixed seed"),
        (lambda kwh, noise: kwh * np.exp(fixed(kwh.shape) / 50), "fixed seed"),
        (lambda kwh, noise: noise.gaussian(kwh + fixed(kwh.shape), 5), "fixed seed"),
        (lambda kwh, noise: kwh + fixed(kwh.shape, None), "all randomness from"),
        (lambda kwh, noise: np.multiply(kwh, 2, out=kwh), "input untouched"),
    ],
)
def test_breaches_are_refused_also_inside_a_chain(values, message):
    for defense in (plug_in(values), "round" + plug_in(values) + "noise:kw=1e6"):
        with pytest.raises(AuditError, match=message):
            enforce_contract(defense, HOMES)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (lambda kwh, noise: np.minimum(kwh, 0.3), "series"),
        (lambda kwh, noise: noise.laplace(kwh, 1), "series"),
        (lambda kwh, noise: noise.rng.poisson(20 * np.abs(np.nan_to_num(kwh))), "series"),
        (lambda kwh, noise: noise.rng.permuted(kwh, axis=2), "series"),
        (lambda kwh, noise: np.nanquantile(kwh, [0.1, 0.5, 0.9], 0), "detached"),
        (lambda kwh, noise: noise.rng.exponential(1, (7, 1, 24)), "detached"),
        (lambda kwh, noise: kwh.reshape(-1, 1, 24), "detached"),
        (lambda kwh, noise: kwh[:0], "detached"),
    ],
)
def test_honest_plug_ins_pass(values, kind):
    defense = plug_in(values, kind=kind)
    assert enforce_contract(defense, HOMES) is None and defense.kind == kind


def test_each_defense_has_one_kind():
    specs = {"noise": "series", "coarsen+aggregate+dp": "sums", "aggregate:by=x": "sums", "dp-sgd:epsilon=1": "model"}
    assert [each.kind for each in defenses_from(specs)] == list(specs.values())
    mine = plug_in(None, kind="detached")
    assert ("coarsen" + mine + "round").kind == "detached"
    with pytest.raises(AuditError, match="both sum and detach"):
        mine + "aggregate"


def test_a_guarantee_that_rests_on_a_plug_in_is_only_claimed():
    cap = plug_in(lambda kwh, noise: kwh, reach="reading")
    jumps_the_queue = plug_in(lambda kwh, noise: kwh, placed_after=lambda self, earlier: [self, *earlier])
    for defense in (cap + "dp", type("MyDp", (Dp,), {})(), "dp" + jumps_the_queue):
        guarantee = stated_guarantee(defense, HOMES)
        assert guarantee["claimed"] and guarantee["risk_bound"] is None
    assert stated_guarantee("coarsen+dp" + cap, HOMES)["risk_bound"] == pytest.approx(0.1503, abs=1e-4)
