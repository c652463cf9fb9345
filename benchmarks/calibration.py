"""How often verdicts are wrong where the answer is known: `python -m benchmarks.calibration [SCENARIO...]`.

Every run uses the default panel on simulated homes, with a week of hours and short training to keep it cheap.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import attacks
import audit
from audit.contracts import Defense, NoiseSource, param
from audit.data.readings import Ints, Readings, load
from audit.data.seeds import generator
from audit.simulator.fleets import Simulation

DAYS = 7
Outcome = tuple[str, str, str]  # the case, what its verdict should be, and what it was


class ExposeFew(Defense):
    """Releases a few homes as they are and the rest as pure noise, by a choice that no attacker can replay."""

    name = "expose-few"
    share: float = param(0.03, "Share of the homes that are exposed.", above=0, high=1)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        exposed = noise.rng.permutation(len(readings)) < round(self.share * len(readings))
        hidden = noise.rng.exponential(0.5 * readings.interval_hours, readings.kwh.shape)
        return readings.with_kwh(np.where(exposed[:, None, None], readings.kwh, hidden))


class Strangers(Defense):
    """Releases other simulated homes, which look like the real ones and tell nothing of them."""

    name = "strangers"
    kind = "detached"

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        seed = int(noise.rng.integers(10**6, 10**9))
        return load(Simulation(len(readings), days=readings.days, slots=readings.slots, seed=seed))


def _verdicts(seed: int, households: int, defenses: list[Any]) -> list[str]:
    """Of the unprotected release, then of each defense."""
    results = audit.run(defenses=defenses, households=households, days=DAYS, interval_minutes=60, folds=2, seed=seed)
    return [entry["verdict"] for entry in results.record["defenses"]]


def no_signal(seed: int) -> Iterator[Outcome]:
    households, share = ((40, 0.25), (100, 0.1), (100, 0.5), (200, 0.3))[seed % 4]
    readings = load(Simulation(households, days=DAYS, slots=24, seed=seed))
    answers = generator(seed, "no signal").permutation(households) < share * households
    labels = pd.DataFrame({"household_id": readings.ids, "has_pool": answers.astype(int)})
    detectors = [spec for spec in attacks.PANEL if spec.startswith(("synthnet", "trees"))]
    results = audit.run(attacks=detectors, data=readings, labels=labels, folds=2, seed=seed)
    yield "Labels without signal, 40 to 200 homes", "`leaks` in under 5%", results.record["defenses"][0]["verdict"]


def no_leak(seed: int) -> Iterator[Outcome]:
    """With factories among the homes, so that the tests of the few have something to go wrong on."""
    homes = load(Simulation((60, 100, 200)[seed % 3], days=DAYS, slots=24, seed=seed))
    homes.kwh[:3] *= 100
    defenses = {
        "Pure noise": "noise:kw=1e9",
        "Sums under pure noise": "aggregate:size=5+noise:kw=1e9",
        "Other homes, detached": Strangers,
    }
    entries = audit.run(data=homes, defenses=list(defenses.values()), folds=2, seed=seed).record["defenses"]
    for case, entry in zip(defenses, entries[1:], strict=True):
        yield f"{case}, 60 to 200 homes", "`leaks` in under 5%", entry["verdict"]


def small(seed: int) -> Iterator[Outcome]:
    households = (40, 100, 300)[seed % 3]
    for case, verdict in zip(
        ("Unprotected", "3% of homes exposed"), _verdicts(seed, households, [ExposeFew]), strict=True
    ):
        yield f"{case}, 40 to 300 homes", "never `holds`", verdict


def large(seed: int) -> Iterator[Outcome]:
    noises = ["noise:kw=1e6", "aggregate+noise:kw=1e6"]
    cases = ("Unprotected", "3% of homes exposed", *(f"`{spec}`" for spec in noises))
    targets = ["never `holds`"] * 2 + ["`holds`"] * len(noises)
    verdicts = _verdicts(seed, 6000, [ExposeFew, *noises])
    yield from zip((f"{case}, 6,000 homes" for case in cases), targets, verdicts, strict=True)


SCENARIOS = {"no-signal": (no_signal, 100), "no-leak": (no_leak, 100), "small": (small, 12), "large": (large, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"any of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--runs", type=int, help="seeds for each scenario")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--steps", type=int, default=10, help="training steps of synthnet")
    parser.add_argument("--trees", type=int, default=50, help="trees in the forest")
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"unknown scenario: {', '.join(sorted(unknown))}")

    shorter = {"synthnet": f"synthnet:steps={args.steps}", "trees": f"trees:trees={args.trees}"}
    panel = tuple(shorter.get(spec, spec) for spec in attacks.PANEL)
    print("| Case | Target | Runs | leaks | inconclusive | holds |\n|---|---|---|---|---|---|")
    for name in args.scenarios or SCENARIOS:
        scenario, runs = SCENARIOS[name]
        counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        with patch.object(attacks, "PANEL", panel):
            for seed in range(args.first, args.first + (args.runs or runs)):
                for case, target, verdict in scenario(seed):
                    counts[case, target][verdict] += 1
        for (case, target), count in counts.items():
            tally = " | ".join(str(count[verdict]) for verdict in ("leaks", "inconclusive", "holds"))
            print(f"| {case} | {target} | {count.total()} | {tally} |", flush=True)


if __name__ == "__main__":
    main()
