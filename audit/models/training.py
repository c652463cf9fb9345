"""`audit train`: one attack fitted on all the homes at hand, as a model file."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from audit.contracts import Attack, Defense
from audit.contracts.model_file import ModelFile
from audit.data.files import check_outputs, write_whole
from audit.data.seeds import generator
from audit.errors import AuditError, NotApplicable
from audit.models.options import TrainOptions
from audit.plugins import registry
from audit.plugins.specs import attacks_from, defenses_from
from audit.releases.audited import make_release, preview
from audit.runtime.device import resolve_device
from audit.runtime.progress import bars
from audit.signatures import takes
from audit.study.loading import prepare_study
from audit.study.study import Case, Study

log = logging.getLogger("audit")


@takes(TrainOptions)
def train(**given: Any) -> ModelFile:
    """Fit an attack and save it to `out`."""
    options = TrainOptions(**given)
    attack, defense = _chosen(options)
    donors = [getattr(attack, name) for name, each in attack.params.items() if each.key == "from"]
    plug_ins = [registry.typed(each).partition(":")[0] for each in (attack, *defense.links)]
    check_outputs([Path(options.out)], [*options.inputs(), *donors, *plug_ins])
    options.device = resolve_device(options.device)

    study = prepare_study(options, defense.group_columns)
    case = _case(study, attack)
    questions = _learnable(attack, case)
    private = defense.kind == "model"
    guarantee = defense.guarantee(case.readings) if private else None
    try:
        attack.check(preview(study, defense), str(case.secret))
    except NotApplicable as reason:
        raise AuditError(f"{attack.name} cannot be trained on this: {reason}.") from None

    release = make_release(study, case, defense)
    # Whoever knew a private model's seed could take the noise out again.
    rng = (
        np.random.default_rng()
        if private
        else generator(options.seed, "fit", attack.training_key, defense.spec, case.secret)
    )
    with bars() as bar:
        knowledge = release.knowledge(np.arange(len(case.rows)), rng, options.device, bar("Training"))
        attack.fit_many([(attack, knowledge)])

    inherited = any(ModelFile.read(donor).confidential for donor in donors if donor)
    model = ModelFile(
        state=attack.state(),
        attack=attack.name,
        parameters=attack.get_params(),
        defense=defense.spec,
        secret=str(case.secret),
        questions=questions,
        interval_minutes=release.readings.interval_minutes,
        run_interval_minutes=case.readings.interval_minutes,
        confidential=inherited or (bool(options.data) and not private),
        guarantee=guarantee,
    )
    write_whole(Path(options.out), model.to_bytes(), private=model.confidential)
    return model


def _chosen(options: TrainOptions) -> tuple[Attack, Defense]:
    """The one attack and the one defense, refused before any reading if they cannot give a model."""
    if "panel" in options.attacks:
        raise AuditError("A model holds one attack, and the panel is several. Name one, such as trees.")
    attacks = attacks_from(options.attacks, options.effort)
    defenses = defenses_from(options.defenses or ["none"], options.effort)
    if len(attacks) != 1 or len(defenses) != 1:
        raise AuditError("A model holds one attack and one defense. Train once for each, with no sweep.")
    (attack,), (defense,) = attacks, defenses
    if not isinstance(attack, Attack):
        raise AuditError(f"{attack.name} neither detects nor locates, so it has no model to save. Use audit run.")
    if type(attack).state is Attack.state or type(attack).restore is Attack.restore:
        raise AuditError(f"{attack.name} cannot be saved: it needs the methods state() and restore().")
    if defense.kind not in attack.kinds:
        raise AuditError(f"{defense.label} releases no row for each home, so there is nothing to train on.")
    if defense.kind == "model" and not attack.trains_privately:
        raise AuditError(f"{attack.name} cannot be trained under {defense.name}: {attack.why_not_private}.")
    return attack, defense


def _case(study: Study, attack: Attack) -> Case:
    if len(study.cases) > 1:
        raise AuditError(f"A model learns one secret. Choose among {', '.join(study.cases)}.")
    (case,) = study.cases.values()
    for reason, homes in study.left_out.items():
        log.info("Left out %d homes: %s.", homes, reason)
    if study.truth_kind != "planted":
        return case
    if not attack.needs_truth:
        return replace(study.plain, secret=case.secret)
    log.info("There are no --labels or --runs, so the model learns from a simulated %s planted in.", case.secret)
    return case


def _learnable(attack: Attack, case: Case) -> list[str]:
    """An attack that only has labels to learn from still locates as well as it can, but not the other way round."""
    if not attack.needs_truth:
        return list(attack.questions)
    labels, runs = case.truth.labels, case.truth.runs
    if "detect" in attack.questions and min((labels == 1).sum(), (labels == 0).sum()) >= 2:
        return list(attack.questions)
    if "locate" not in attack.questions:
        raise AuditError(f"{attack.name} needs at least two homes with the secret and two without: give --labels.")
    if runs is None or not runs.any():
        raise AuditError(f"{attack.name} needs the true run times of some homes: give --runs.")
    return ["locate"]
