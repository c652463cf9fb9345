"""`detect` and `locate`: cross-validation by household, the attacker trained on the defended data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from audit.contracts import Attack, Defense, Knowledge
from audit.data.readings import Floats, Ints, homes_per_block
from audit.data.seeds import generator
from audit.errors import AuditError, NotApplicable
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.harness.games.redraws import RowsOf, exposed_over_draws, redrawn
from audit.options import RunOptions
from audit.plugins.specs import attacks_from
from audit.releases.audited import Release, groups_of, preview, release_of
from audit.releases.outside import OutsideRelease
from audit.results.pictures import found_runs
from audit.scoring.detect import score_detection
from audit.scoring.intervals import Scored
from audit.scoring.locate import count_cells, score_location
from audit.scoring.rows import Row, Skip
from audit.study.splits import group_folds, home_folds
from audit.study.study import Case, Study

BASELINES = ("all-positive", "all-negative", "mean-load", "usual-hours")
SCORED_BLOCKS = 4  # of homes, that an attack is asked about at once


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    asked = [attack for attack in attacks if isinstance(attack, Attack)]
    questions = {question for attack in asked for question in attack.questions}
    named = {attack.spec for attack in asked}
    baselines: list[Any] = attacks_from(BASELINES)
    baselines = [each for each in baselines if each.questions[0] in questions and each.spec not in named]
    if not study.cases:  # as for a file, into whose homes nothing was planted
        yield from (Skip(each.spec, defenses[-1].spec, "it needs --key, and --labels or --runs") for each in asked)
    for secret, case in study.cases.items() if asked else ():
        lacking = {question: _lacking_truth(case, question, options.folds) for question in questions}
        for defense in defenses:
            too_few = _too_few_sums(study, case, defense)
            missing = {question: too_few or why for question, why in lacking.items()}
            for attack in asked + baselines:
                planned = _plan_one(study, options, attack, defense, secret, missing)
                if attack.spec in named:
                    yield from planned
                elif defense.spec == "none" or not attack.guesses:
                    yield from (each for each in planned if isinstance(each, Cell))


def _plan_one(
    study: Study,
    options: RunOptions,
    attack: Attack,
    defense: Defense,
    secret: str,
    lacking: dict[str, str | None],
) -> Iterator[Cell | Skip]:
    skip = partial(Skip, attack.spec, defense.spec, secret=secret)
    try:
        if reason := wrong_kind(attack, defense):
            raise NotApplicable(reason)
        if defense.kind == "model" and not attack.trains_privately:
            raise NotApplicable(attack.why_not_private)
        attack.check(preview(study, defense), secret)
    except NotApplicable as why_not:
        yield skip(str(why_not))
        return
    except AuditError:
        raise
    except (Exception, SystemExit) as error:
        yield Cell("secret", attack, defense, attack.questions, secret, broken=error)
        return
    for question in attack.questions:
        if why := lacking[question]:
            yield skip(why, question, blocks=defense.kind != "model")
    if questions := tuple(question for question in attack.questions if not lacking[question]):
        yield Cell("secret", attack, defense, questions, secret)


def _lacking_truth(case: Case, question: str, folds: int) -> str | None:
    known = case.truth.known(question)
    if question == "detect":
        rarer = min((case.truth.labels == 1).sum(), (case.truth.labels == 0).sum())
        if not rarer:
            return "detecting needs homes known to have the secret and homes known not to: give --labels"
    else:
        if not (rarer := case.truth.has_runs().sum()):
            return "locating needs the true run times: give --runs"
    if len(known) < folds or rarer < 2:
        raise AuditError(
            f"Too few homes for {folds} folds: the truth about {case.secret} is known for {len(known)}, with "
            f"{rarer} in the rarer class. It takes a home for each fold, and two of each class."
        )
    return None


def _too_few_sums(study: Study, case: Case, defense: Defense) -> str | None:
    groups = groups_of(study, case, defense)
    if groups is not None and len(np.unique(groups[case.rows])) < 2:
        return "there is only one sum, and it takes two to train and to test"
    return None


@dataclass(frozen=True, eq=False)
class Trial:
    """The unit of work: an attack, a defense and a fold."""

    attack: Attack
    knowledge: Knowledge
    test: Ints


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    """The cells share one `fit_many`, whatever their secrets and defenses."""
    made = cache(lambda secret, defense: release_of(study, study.case(secret), defense, cells[0].repeat))
    releases = {cell: made(cell.secret, cell.defense) for cell in cells}
    shares: dict[object, float] = {}

    def watch(key: object, share_done: float) -> None:
        shares[key] = share_done
        progress(sum(shares.values()) / len(shares))

    trials: dict[Cell, list[Trial]] = {}
    for cell, release in releases.items():
        trials[cell] = []
        for fold, (train, test) in enumerate(_folds(release.case, release, cell.attack, options)):
            key = (cell.attack.training_key, cell.defense.spec, cell.secret, fold, cell.repeat)
            shares[key] = 0
            rng = generator(options.seed, "fit", *key)
            knowledge = release.knowledge(train, rng, options.device, partial(watch, key))
            shared = generator(options.seed, "fold", cell.attack.training_key, cell.secret, fold, cell.repeat)
            knowledge = replace(knowledge, fold_seed=int(shared.integers(2**62)))
            trials[cell].append(Trial(cell.attack.clone(), knowledge, test))
    cells[0].attack.fit_many([(each.attack, each.knowledge) for cell in cells for each in trials[cell]])

    rows = []
    for cell, release in releases.items():
        for question in cell.questions:
            redraw = partial(redrawn, study, release, cell.repeat)
            score: Callable[..., Scored] = partial(_detect, redraw=redraw) if question == "detect" else _locate
            rows.append(cell.row(question, score(release.case, release, trials[cell], options.seed)))
            if cell.defense.kind == "model":
                rows[-1]["price"] = True
            if question == "locate" and not cell.attack.guesses and not isinstance(cell.defense, OutsideRelease):
                fitted = [(each.attack, each.test) for each in trials[cell]]
                rows[-1]["found_runs"] = found_runs(study, release, fitted, options)
    return rows


def _folds(case: Case, release: Release, attack: Attack, options: RunOptions) -> Iterator[tuple[Ints, Ints]]:
    folds, scored = attack.splits(options.folds)
    fold = home_folds(case, folds, options.seed)
    if release.group_sizes is not None:
        fold = group_folds(release.row_of_home, home_folds(case, options.folds, options.seed), folds)
    for number in np.unique(fold)[:scored]:
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def _scored_parts(case: Case, trials: Sequence[Trial], question: str) -> Iterator[tuple[Trial, Ints]]:
    size = SCORED_BLOCKS * homes_per_block(case.readings)
    for trial in trials:
        homes = np.intersect1d(trial.test, case.truth.known(question))
        yield from ((trial, homes[start : start + size]) for start in range(0, len(homes), size))


def _detect(
    case: Case, release: Release, trials: Sequence[Trial], seed: int, redraw: Callable[[int], RowsOf | None]
) -> Scored:
    parts = list(_scored_parts(case, trials, "detect"))
    homes = np.concatenate([homes for _, homes in parts])
    order = np.argsort(homes)

    def score(rows_of: RowsOf) -> Floats:
        scores = []
        for trial, part in parts:
            seen, places = rows_of(part)
            scores.append(np.asarray(trial.attack.detect(seen)).reshape(len(seen))[places])
        return np.concatenate(scores, dtype=np.float64)[order]

    def scores_again(number: int) -> Floats | None:
        return score(rows_of) if (rows_of := redraw(number)) else None

    scores, labels = score(release.rows_of), case.truth.labels[homes[order]] == 1
    clusters = release.row_of_home[homes[order]]
    thresholds = np.concatenate([np.full(len(part), trial.attack.threshold) for trial, part in parts])[order]
    scored = score_detection(labels, scores, scores >= thresholds, clusters, seed)
    if narrower := exposed_over_draws(labels, scores, clusters, scores_again, seed):
        scored.metrics["exposed"] = narrower
    return scored


def _locate(case: Case, release: Release, trials: Sequence[Trial], seed: int) -> Scored:
    usual: Any = attacks_from(["usual-hours"])[0]
    guess = cache(lambda trial: usual.clone().fit(trial.knowledge))
    counts, scored = np.zeros((2, len(case.rows), 4), np.int64), np.zeros(len(case.rows), bool)
    for trial, homes in _scored_parts(case, trials, "locate"):
        seen, places = release.rows_of(homes)
        true, present = case.truth.take(homes).runs, ~np.isnan(case.readings.take(homes).kwh)
        assert true is not None
        for which, attack in enumerate((trial.attack, guess(trial))):
            found = np.asarray(attack.locate(seen, case.readings.slots))[places]
            counts[which, homes] = count_cells(true, found, present)
        scored[homes] = True
    return score_location(counts[0, scored], counts[1, scored], release.row_of_home[scored], seed)
