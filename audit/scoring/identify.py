"""Scoring `identify`: the share of homes that are matched to their own series."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from audit.data.readings import Floats
from audit.scoring.intervals import Metric, Resamples, Scored, Z, above_chance, metric, wilson


def score_identification(credits: Mapping[str, Floats], population: int, seed: int) -> Scored:
    """`credits` has, for each view, (nearest, top 5, one to one) × home. `population` rows were searched."""
    nearest = {f"{view}, nearest": each[0] for view, each in credits.items()}
    matchings = nearest | {f"{view}, one to one": each[2] for view, each in credits.items()}
    best = max(matchings, key=lambda name: matchings[name].sum())
    homes, chance = len(matchings[best]), 1 / population
    top1 = _best_share([*matchings.values()])
    metrics = {
        "top1": top1,
        "nearest_top1": _best_share([*nearest.values()]),
        "nearest_top5": _best_share([each[1] for each in credits.values()]),
        "risk": above_chance(top1, chance),
        "exposed": top1 and metric(*(top1[key] - chance for key in ("value", "low", "high"))),
    }
    resamples = Resamples(np.arange(homes), np.zeros(homes, int), seed)
    extras = {
        "chance": round(chance, 9),
        "population": population,
        "matching": best,
        "resampling": resamples.pairing(resamples.total(matchings[best]) / homes),
    }
    return Scored(metrics, {"households": homes, "groups": homes, "positives": homes}, extras)


def _best_share(tries: list[Floats]) -> Metric:
    """Wilson's interval for the best of several tries, whose lower end allows for the luck in choosing it."""
    hits, homes = min(max(float(each.sum()) for each in tries), len(tries[0])), len(tries[0])
    # The interval depends on z² / homes alone, so a stricter level is the same as a smaller sample.
    discount = (Z / ndtri(0.025 / len(tries))) ** 2
    usual, strict = wilson(hits, homes), wilson(hits * discount, homes * discount)
    return usual and strict and usual | {"low": strict["low"]}
