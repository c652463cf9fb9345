"""`audit train`: one attack fitted on all the homes at hand, as a model file."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from audit.contracts import Attack, Defense
from audit.contracts.model_file import ModelFile
from audit.data.files import check_outputs, whole_files
from audit.data.readings import MINUTES_PER_DAY, Fleet, load
from audit.data.seeds import generator, secure_generator
from audit.errors import AuditError, NotApplicable
from audit.models.options import TrainOptions
from audit.models.private_case import private_case
from audit.options import DataOptions
from audit.plugins import registry
from audit.plugins.specs import attacks_from, defenses_from
from audit.publishing.entry import Entry
from audit.publishing.ledger import Ledger, ledger_at, ledger_path
from audit.publishing.spending import spent_by
from audit.releases.audited import Release, make_release
from audit.runtime.device import resolve_device
from audit.runtime.progress import bars
from audit.signatures import takes
from audit.study.loading import prepare_study
from audit.study.study import Case, Study

_PLANTED = "There are no --labels or --runs, so the model learns from a simulated %s planted in."

log = logging.getLogger("audit")


@takes(TrainOptions)
def train(**given: Any) -> ModelFile:
    """Fit an attack and save it to `out`. A private model of real homes is entered in the account of releases."""
    options = TrainOptions(**given)
    attack, defense = _chosen(options)
    private = defense.kind == "model" and all(map(registry.is_built_in, (attack, defense)))
    published = private and bool(options.data)
    if defense.kind == "model" and not private:
        log.warning("A plug-in can keep anything in its model, so this one's guarantee is only claimed: it has none.")
    donors = [getattr(attack, name) for name, each in attack.params.items() if each.key == "from"]
    plug_ins = [registry.typed(each).partition(":")[0] for each in (attack, *defense.links)]
    outputs = [Path(options.out), *([ledger_path(options.groups)] if published else [])]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise AuditError("--out and --groups must be different files.")
    check_outputs(outputs, [*options.inputs(), *donors, *plug_ins])
    options.device = resolve_device(options.device)

    if published:
        Ledger.read(outputs[1])  # a damaged account should show before the training
    release, questions = (_private_release if published else _release)(options, attack, defense)
    case = release.case
    guarantee = defense.guarantee(case.readings) if private else None
    try:
        attack.check(release.readings.take(np.arange(min(2, len(release.readings)))), str(case.secret))
    except NotApplicable as reason:
        raise AuditError(f"{attack.name} cannot be trained on this: {reason}.") from None

    # Whoever could guess a private model's noise or its batches could take the noise out again.
    seeded = generator(options.seed, "fit", attack.training_key, defense.spec, case.secret)
    rng = secure_generator() if defense.kind == "model" else seeded
    with bars() as bar:
        knowledge = release.knowledge(np.arange(len(case.rows)), rng, options.device, bar("Training"))
        if defense.kind != "model":
            knowledge = replace(knowledge, fold_seed=options.seed)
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
        run_interval_minutes=MINUTES_PER_DAY // case.readings.slots,
        confidential=inherited or (bool(options.data) and not private),
        guarantee=guarantee,
    )
    with whole_files(outputs[0], private=outputs[:1] if model.confidential else ()) as (file,):
        file.write(model.to_bytes())
        file.flush()
        if published:  # before the model appears
            _enter(model, case.readings, *outputs)
    return model


def _release(options: TrainOptions, attack: Attack, defense: Defense) -> tuple[Release, list[str]]:
    """What the attack learns from, as in an audit, and the questions that it can learn."""
    if options.data and defense.kind == "model":  # a plug-in's model has no guarantee that the interval could serve
        options.interval_minutes = None
    if not options.data:
        DataOptions(interval_minutes=options.interval_minutes)  # the simulator has only some intervals
    study = prepare_study(options, defense.group_columns)
    case = _case(study, attack)
    questions = _learnable(attack, case)
    return make_release(study, case, defense), questions


def _private_release(options: TrainOptions, attack: Attack, defense: Defense) -> tuple[Release, list[str]]:
    """The same for a private model of real homes, where only the options may decide what is refused."""
    (question,) = attack.questions
    if options.days:
        raise AuditError("--days is for the simulator. With --data, use --from and --to.")
    if options.label_columns and options.labels is None:
        raise AuditError("--label-column needs --labels.")
    if question == "detect" and options.labels is None and options.runs is not None:
        raise AuditError(f"{attack.name} needs to know which homes have the secret: give --labels.")
    if question == "locate" and options.runs is None and options.labels is not None:
        raise AuditError(f"{attack.name} needs the true run times of some homes: give --runs.")
    case = private_case(options, question)
    if options.labels is None and options.runs is None:
        log.info(_PLANTED, case.secret)
    return Release(defense, case, load(case.readings), np.arange(len(case.rows))), [question]


def _enter(model: ModelFile, homes: Fleet, out: Path, account: Path) -> None:
    assert model.guarantee
    with ledger_at(account) as ledger:
        places = ledger.admit(homes.ids)
        entry = Entry(
            file=str(out.absolute()),
            defense=model.defense,
            kind="model",
            start_day=homes.first_day.toordinal(),
            stop_day=homes.first_day.toordinal() + homes.days,
            guarantee=spent_by(model.guarantee | {"claimed": False}),
            groups=ledger.spread(places),
        )
        if earlier := ledger.related(entry):
            log.warning(
                "Its epsilon comes on top of %d earlier releases of these homes. See audit releases.", len(earlier)
            )
        ledger.entries.append(entry)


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
    log.info(_PLANTED, case.secret)
    return case


def _learnable(attack: Attack, case: Case) -> list[str]:
    """An attack that only has labels to learn from still locates as well as it can, but not the other way round."""
    if not attack.needs_truth:
        return list(attack.questions)
    labels = case.truth.labels
    if "detect" in attack.questions and min((labels == 1).sum(), (labels == 0).sum()) >= 2:
        return list(attack.questions)
    if "locate" not in attack.questions:
        raise AuditError(f"{attack.name} needs at least two homes with the secret and two without: give --labels.")
    if not case.truth.has_runs().any():
        raise AuditError(f"{attack.name} needs the true run times of some homes: give --runs.")
    return ["locate"]
