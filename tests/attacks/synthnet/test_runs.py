import numpy as np

from attacks.synthnet.runs import FALSE_RUN_COSTS, IOU_SPENT, affordable_cost, likeliest_runs, with_habit

HOURS = (np.arange(24) >= 8) & (np.arange(24) < 14)


def test_faint_chances_give_the_likeliest_hours_and_clear_ones_only_themselves():
    chances = np.full((3, 5, 24), 0.02, np.float32)
    chances[0, :, HOURS] = 0.2
    chances[1, :, HOURS], chances[1, :, 3] = 0.95, 0.2
    chances[2] = 0
    runs = likeliest_runs(chances)
    assert (runs[:2] == HOURS).all()
    assert not runs[2].any()


def test_a_cost_of_false_runs_empties_doubtful_homes_and_spares_clear_ones():
    chances = np.where(HOURS, np.array([0.98, 0.98, 0.4])[:, None, None], 0.01) * np.ones((3, 5, 24))
    runs = likeliest_runs(chances, np.array([0.99, 0.2, 0.6]), false_run_cost=2.5)
    assert (runs[0] == HOURS).all() and not runs[1:].any()


def owners(doubted):
    """A hundred, all found exactly, of which some are doubted."""
    runs = np.broadcast_to(HOURS, (100, 5, 24))
    return np.where(runs, 0.98, 0.01), np.where(np.arange(100) < doubted, 0.2, 0.99), runs


def test_the_cost_rises_until_it_would_lose_true_runs():
    assert affordable_cost(*owners(doubted=0)) == FALSE_RUN_COSTS[-1]
    chances, shows, runs = owners(doubted=5)
    cost = affordable_cost(chances, shows, runs)
    kept, kept_at_more = (likeliest_runs(chances, shows, each).any((1, 2)).mean() for each in (cost, cost + 0.1))
    assert kept >= 1 - IOU_SPENT > kept_at_more


def test_blurred_runs_are_not_traded_for_precision():
    chances, shows, runs = owners(doubted=0)
    assert affordable_cost(np.roll(chances, 2, 2), shows, runs) == 0
    assert affordable_cost(chances, shows, np.zeros_like(runs)) == 0


def test_habit_settles_an_unclear_day_and_leaves_a_skipped_one():
    chances = np.where(HOURS, 0.97, 0.01) * np.ones((1, 30, 24))
    chances[0, 10, HOURS], chances[0, 20, HOURS] = 0.35, 0.02
    plain, swayed = (likeliest_runs(with_habit(chances, weight))[0].any(1) for weight in (0, 0.3))
    assert (np.flatnonzero(~plain).tolist(), np.flatnonzero(~swayed).tolist()) == ([10, 20], [20])
