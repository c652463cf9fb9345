"""`member` on a model: it is trained on a random half of the homes, and the attacker must tell which."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from audit.contracts import Attack, Defense, Knowledge
from audit.contracts.model_member import ModelKnowledge, ModelMemberAttack
from audit.data.readings import Bools, Fleet, Floats, Readings, Subset, Truth, numbered
from audit.data.seeds import generator
from audit.errors import AuditError
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.plugins import registry
from audit.plugins.specs import attacks_from
from audit.scoring.detect import score_detection
from audit.scoring.rows import Row, Skip
from audit.study.study import Study

ATTACKS = ("loss-threshold", "lira")  # a private model always meets both
CANARIES = 200
MIN_HOMES = 8


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    asked = [attack for attack in attacks if isinstance(attack, ModelMemberAttack)]
    private = [defense for defense in defenses if defense.kind == "model"]
    for attack in asked:
        for defense in defenses[1:]:
            if reason := wrong_kind(attack, defense):
                yield Skip(attack.spec, defense.spec, reason, "member")
    if private:
        named = {attack.name for attack in asked}
        asked += attacks_from([name for name in ATTACKS if name not in named], options.effort)  # type: ignore[arg-type]
    models = [registry.typed(each) for each in attacks if getattr(each, "trains_privately", False)] or ["cnn"]
    for attack in asked:
        for target in [attack.target] if attack.target else models:
            aimed = attack.clone().set_params(target=target)
            model = _model(aimed, options)
            for secret, case in study.cases.items():
                enough = len(case.truth.known(model.questions[0])) >= MIN_HOMES
                for defense in [defenses[0], *private]:
                    if enough:
                        yield Cell("model_member", aimed, defense, ("member",), secret)
                    else:
                        reason = f"training {model.name} needs the truth about {MIN_HOMES} homes"
                        yield Skip(aimed.spec, defense.spec, reason, "member", secret, blocks=True)


def _model(attack: ModelMemberAttack, options: RunOptions) -> Attack:
    model, *others = attacks_from([attack.target], options.effort)
    if others or not isinstance(model, Attack) or not model.trains_privately:
        raise AuditError(f"The target of {attack.name} must be one model that can train privately, such as cnn.")
    return model


class _Trainer:
    """Trains models of one kind, under one defense, on any of some candidate homes."""

    def __init__(self, cell: Cell, options: RunOptions, readings: Readings, truth: Truth) -> None:
        self.cell, self.options, self.readings, self.truth = cell, options, readings, truth
        self.model = _model(cell.attack, options)

    def rng(self, *purpose: object) -> np.random.Generator:
        cell = self.cell
        return generator(
            self.options.seed, "member", self.model.spec, cell.defense.spec, cell.secret, cell.repeat, *purpose
        )

    def train(self, memberships: Bools, purpose: str) -> list[Attack]:
        jobs = []
        for number, inside in enumerate(memberships):
            rows = np.flatnonzero(inside)
            knowledge = Knowledge(
                release=self.readings,
                rows=rows,
                homes=Subset(self.readings, rows),
                truth=self.truth.take(rows),
                defense=self.cell.defense,
                secret=str(self.cell.secret),
                rng=self.rng(purpose, number),
                device=self.options.device,
            )
            jobs.append((self.model.clone(), knowledge))
        self.model.fit_many(jobs)
        return [model for model, _ in jobs]

    def confidence(self, model: Attack) -> Floats:
        return model.confidence(self.readings, self.truth)


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    case, rows = study.case(cells[0].secret), []
    for target in dict.fromkeys(cell.attack.target for cell in cells):
        own = [cell for cell in cells if cell.attack.target == target]
        known = case.truth.known(_model(own[0].attack, options).questions[0])
        candidates = replace(case.readings.take(known), ids=numbered(len(known)))
        trainer = _Trainer(own[0], options, candidates, case.truth.take(known))
        inside = generator(options.seed, "members").permutation(len(known)) % 2 == 0
        (model,) = trainer.train(inside[None], "target")
        canaries = _canary_test(own[0], options, case.readings)
        for cell in own:
            more = partial(trainer.train, purpose=cell.attack.spec)
            knowledge = ModelKnowledge(model, trainer.confidence, more, trainer.rng(cell.attack.spec))
            scored = score_detection(inside, cell.attack.member(knowledge), None, np.arange(len(known)), options.seed)
            scored.extras["canaries"] = canaries
            rows.append(cell.row("member", scored))
            progress(len(rows) / len(cells))
    return rows


def _canary_test(cell: Cell, options: RunOptions, like: Fleet) -> dict[str, Any]:
    """A lower bound on ε. Canaries have made-up truths, so a model can know them only by having seen them."""
    from audit.scoring.epsilon import epsilon_from_canaries  # half a second to import, and every run plans this game

    rng = generator(options.seed, "canaries", cell.repeat)
    patch_days, patch_slots = max(1, like.days // 12), max(1, like.slots // 8)

    def patches() -> Floats:
        coarse = rng.random((CANARIES, -(-like.days // patch_days), -(-like.slots // patch_slots)), np.float32)
        return coarse.repeat(patch_days, 1).repeat(patch_slots, 2)[:, : like.days, : like.slots]

    readings = Readings(3 * patches() ** 3 * 24 / like.slots, numbered(CANARIES), like.first_day)
    truth = Truth((np.arange(CANARIES) % 2).astype(np.float32), patches() < 0.5, np.ones(CANARIES, bool))
    trainer, included = _Trainer(cell, options, readings, truth), rng.random(CANARIES) < 0.5
    (model,) = trainer.train(included[None], "canaries")
    delta = (cell.defense.guarantee(like) or {}).get("delta", 0)
    bound = epsilon_from_canaries(trainer.confidence(model), included, delta=delta)
    return {"count": CANARIES, "epsilon_lower_bound": round(bound, 4)}
