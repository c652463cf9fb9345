from datetime import date, timedelta

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.metrics import roc_auc_score

import audit
from attacks.member.presence import attack as attack_module
from attacks.member.presence import nearness
from attacks.member.presence.attack import Presence
from attacks.member.presence.replay import replay_of
from audit.contracts.presence import ReleaseKnowledge
from audit.data.readings import Readings, load, numbered
from audit.simulator.fleets import Simulation
from benchmarks import presence as benchmark
from defenses.battery import Battery
from defenses.noise import Noise

HOMES = 160
EVERYONE = np.arange(HOMES)


@pytest.fixture(scope="module")
def homes():
    readings = load(Simulation(HOMES, days=7, slots=48))
    readings.kwh.flags.writeable = False
    return readings


def detached(change, late_days=0):
    class Changed(audit.Defense):
        kind = "detached"

        def apply(self, readings, noise, groups=None):
            kwh = noise.rng.permutation(change(readings.kwh, noise.rng))
            return Readings(kwh, numbered(len(kwh)), readings.first_day + timedelta(late_days))

    return Changed()


class Game:
    def __init__(self, homes, defense, as_file=False):
        self.homes, self.defense, self.rng = homes, defense, np.random.default_rng(0)
        means = (None, None) if as_file else (defense, self.release)
        self.attack = Presence().fit(ReleaseKnowledge(homes, len(homes) // 2, *means, np.random.default_rng(1)))

    def release(self, members):
        return self.defense.apply(self.homes.take(members), audit.NoiseSource(self.rng))

    def play(self, targets):
        """The targets' scores as members, and as non-members."""
        side = self.rng.permutation(len(self.homes)) % 2 == 0
        first, second = (self.attack.scores(self.release(np.flatnonzero(half)), targets) for half in (side, ~side))
        return np.where(side[targets], first, second), np.where(side[targets], second, first)

    def found(self):
        inside, outside = self.play(np.arange(len(self.homes)))
        return np.mean(inside > np.quantile(outside, 0.99))


def flat(kwh):
    return kwh.reshape(len(kwh), -1)


def undated(kwh, rng):
    return rng.permutation(kwh.reshape(-1, 1, kwh.shape[2]))


def shifted(kwh, rng):
    return np.stack([np.roll(home, rng.integers(48)) for home in kwh])


def spliced(kwh, rng, readings):
    pieces = kwh.reshape(len(kwh), -1, readings)
    return np.stack([rng.permutation(piece) for piece in pieces.swapaxes(0, 1)], 1).reshape(kwh.shape)


def noisy(kwh, rng, sd=200.0):
    return kwh + rng.normal(0, sd, kwh.shape)


def stepped(kwh, rng, step):
    return kwh + step * np.rint(rng.normal(0, 200 / step, kwh.shape))


DISGUISES = {
    "undated days": undated,
    "rescaled days": lambda kwh, rng: undated(kwh * rng.lognormal(0, 3, (*kwh.shape[:2], 1)), rng),
    "windows at any hour": lambda kwh, rng: undated(shifted(kwh, rng), rng),
    "daily pseudonyms and noise": lambda kwh, rng: noisy(spliced(kwh, rng, 48), rng, 0.1),
    "daily totals": lambda kwh, rng: kwh.sum(2, keepdims=True),
    "slots shuffled": lambda kwh, rng: undated(rng.permuted(kwh, axis=2), rng),
    "all shuffled": lambda kwh, rng: rng.permuted(flat(kwh), axis=1).reshape(kwh.shape),
    "reversed and negated": lambda kwh, rng: 100 - 1000 * kwh[:, ::-1, ::-1],
    "spliced": lambda kwh, rng: noisy(spliced(kwh, rng, 12), rng, 0.02),
    "swapped at each instant": lambda kwh, rng: spliced(kwh, rng, 1),
    "means of 10": lambda kwh, rng: kwh[: len(kwh) // 10 * 10].reshape(-1, 10, *kwh.shape[1:]).mean(1),
    "one sum": lambda kwh, rng: kwh.sum(0, keepdims=True),
    "noise in steps": lambda kwh, rng: stepped(kwh, rng, 0.37),
    "noise in steps, undated": lambda kwh, rng: undated(stepped(kwh, rng, 1), rng),
    "noise on most readings": lambda kwh, rng: np.where(rng.random(kwh.shape) < 0.9, noisy(kwh, rng), kwh),
}
KNOWN_DISGUISES = {
    "reversed with noise of its own": lambda kwh, rng: noisy(kwh[:, ::-1, ::-1].cumsum(2), rng, 0.5),
    "one day's noise repeated": lambda kwh, rng: kwh + noisy(0 * kwh[:, :1], rng),
    "homes and times transposed": lambda kwh, rng: flat(kwh).T[..., None],
    "transposed in watt-hours": lambda kwh, rng: 1000 * flat(kwh).T[..., None],
    "scattered as kilowatts": lambda kwh, rng: 2 * rng.permutation(kwh.ravel()).reshape(kwh.shape),
    "transposed in the same shape": lambda kwh, rng: flat(kwh).T.reshape(kwh.shape),
    "scattered over all rows and times": lambda kwh, rng: rng.permutation(kwh.ravel()).reshape(kwh.shape),
    "random signs": lambda kwh, rng: noisy(kwh, rng, 0.02) * rng.choice([-1, 1], kwh.shape),
}


@pytest.mark.parametrize("name", DISGUISES | KNOWN_DISGUISES)
def test_disguises_are_seen_through(homes, name):
    assert Game(homes, detached((DISGUISES | KNOWN_DISGUISES)[name])).found() > 0.85


@pytest.mark.parametrize("name", DISGUISES)
def test_disguises_are_seen_through_in_a_file(homes, name):
    assert Game(homes, detached(DISGUISES[name]), as_file=True).found() > 0.6


@pytest.mark.parametrize("noise", ["normal", "laplace"])
def test_scattered_readings_are_seen_through_a_little_noise(homes, noise):
    def scattered(kwh, rng):
        return rng.permutation(kwh.ravel()).reshape(kwh.shape) + getattr(rng, noise)(0, 0.002, kwh.shape)

    inside, outside = Game(homes, detached(scattered)).play(EVERYONE)
    assert roc_auc_score(np.repeat([1, 0], HOMES), np.concatenate([inside, outside])) > 0.75


def test_a_large_fleet_is_searched_through_trees_and_a_sample_of_rivals(homes, monkeypatch):
    monkeypatch.setattr(attack_module, "MAX_RIVALS", 40)
    monkeypatch.setattr(attack_module, "MIN_RIVALS", 40)
    monkeypatch.setattr(nearness, "PAIRS", 1)
    monkeypatch.setattr(nearness, "MIN_LEAF_POINTS", 64)
    monkeypatch.setattr(nearness, "LARGE_FLEET_SLOTS", 24)
    assert Game(homes, detached(lambda kwh, rng: undated(noisy(kwh, rng, 0.01), rng))).found() > 0.85


def test_later_days_are_compared_on_their_dates(homes):
    assert Game(homes, detached(lambda kwh, rng: noisy(kwh[:, 4:], rng, 0.3), late_days=4), as_file=True).found() > 0.5


def test_copied_days_are_found_among_made_up_ones(homes):
    def copying(kwh, rng):
        return undated(np.where(rng.random((*kwh.shape[:2], 1)) < 0.05, kwh, rng.exponential(0.3, kwh.shape)), rng)

    assert Game(homes, detached(copying)).found() > 0.8 * (1 - 0.95**7)


def test_smooth_days_are_matched_among_empty_ones(homes):
    days = gaussian_filter1d(homes.kwh[::2].reshape(-1, 48), 2)
    sparse = np.full((len(days), 5, 48), np.nan)
    sparse[np.arange(len(days)), np.arange(len(days)) % 5] = days
    attack = Game(homes, None, as_file=True).attack
    scores = attack.scores(Readings(sparse, numbered(len(days)), date(2000, 1, 1)), EVERYONE)
    assert np.mean(scores[::2] > scores[1::2].max()) > 0.85


def test_gaps_give_members_away_under_any_noise(homes):
    gappy = homes.with_kwh(np.where(np.random.default_rng(0).random(homes.kwh.shape) < 0.03, np.nan, homes.kwh))
    assert Game(gappy, detached(lambda kwh, rng: noisy(kwh, rng, 1e6))).found() > 0.9


@pytest.mark.parametrize(
    "defense",
    [Noise(kw=100), detached(lambda kwh, rng: np.where(kwh.mean((1, 2), keepdims=True) > 10, kwh, 1 + 0 * kwh))],
    ids=["noise", "copied"],
)
def test_large_premises_score_higher_when_they_are_in(homes, defense):
    few = np.argsort(homes.kwh.sum((1, 2)))[100:106]
    game = Game(homes.with_kwh(homes.kwh * np.where(np.isin(EVERYONE, few), 100, 1)[:, None, None]), defense)
    assert np.mean([np.greater(*game.play(few)) for _ in range(4)]) > 0.95


@pytest.mark.parametrize("as_file", [False, True])
def test_pure_noise_scores_chance(homes, as_file):
    scores = np.concatenate(Game(homes, Noise(kw=1e6), as_file).play(EVERYONE))
    assert roc_auc_score(np.arange(2 * HOMES) < HOMES, scores) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_score_depends_neither_on_other_targets_nor_on_earlier_calls(homes, as_file):
    game = Game(homes, Noise(kw=3), as_file)
    release = game.release(EVERYONE[::2])
    together = game.attack.scores(release, EVERYONE)
    game.attack.scores(game.release(EVERYONE[1::2]).resampled(6), EVERYONE[:3])
    assert game.attack.scores(release, np.array([70, 3])) == pytest.approx(together[[70, 3]], abs=0.02)
    assert len(np.unique(together)) == HOMES


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("shape", [(9, 3, 24), (2, 1, 1), (1, 2, 96)])
def test_scores_are_finite_whatever_the_readings(shape, as_file):
    rng = np.random.default_rng(0)

    def odd(size):
        kwh = rng.choice([np.nan, 0, 0.3, -5, 1e30, np.inf, -np.inf], size)
        return Readings(kwh, numbered(size[0]), date(2023, 6, 1))

    candidates = odd((shape[0] + 2, *shape[1:]))
    candidates.kwh[0], candidates.kwh[1], candidates.kwh[np.isinf(candidates.kwh)] = 0, np.nan, 1
    attack = Game(candidates, Noise(), as_file).attack
    for size in [shape, (0, *shape[1:]), (1, 1, 1), (3, 0, 24), (1, 5, 1440), (4, 2, 5)]:
        for release in (odd(size), odd(size).with_kwh(np.zeros(size)), odd(size).with_kwh(np.full(size, np.nan))):
            assert np.isfinite(attack.scores(release, np.arange(len(candidates)))).all()


def test_only_a_defense_that_reshapes_each_home_is_replayed(homes):
    generator = detached(lambda kwh, rng: rng.normal(kwh.mean(0), kwh.std(0), kwh.shape))
    own_noise = detached(noisy)
    assert [replay_of(homes, each) for each in (generator, own_noise, Noise(), None)] == [None] * 4
    replayed = replay_of(homes, Battery()).take(EVERYONE)
    assert np.array_equal(replayed.kwh, Battery().apply(homes, audit.NoiseSource(None)).kwh)


def test_unprotected_readings_leak_and_pure_noise_does_not(homes):
    rows = audit.run(attacks=["presence"], defenses=["noise:kw=1e6"], data=homes).record["results"]
    assert [row["verdict"] == "leaks" for row in rows] == [True, False]


def test_the_faraday_release_leaks(shared, capsys):
    benchmark.faraday(shared / "data")
    _, verdict, _, found, _ = capsys.readouterr().out.strip("| \n").split(" | ")
    assert verdict == "leaks" and float(found.removesuffix("%")) >= 25
