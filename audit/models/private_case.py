"""The homes that a private model learns from. Their number and their grid follow from public facts alone.

An audit's study always samples the largest homes, drops those with few readings and refuses labels of one class. Each
of these would let one home decide something that the noise does not cover.
"""

import numpy as np

from audit.data.readings import Bools, Fleet, Ints, Subset, Truth, load
from audit.data.seeds import generator
from audit.errors import AuditError
from audit.models.options import TrainOptions
from audit.publishing.public_facts import missing_facts, stated_fleet
from audit.readers import Labels, open_fleet, read_runs
from audit.simulator.fleets import Planted
from audit.study.labels import label_columns
from audit.study.loading import MAX_SAMPLE_CELLS, plantable
from audit.study.study import Case


def private_case(options: TrainOptions, question: str) -> Case:
    """Every home that --labels lists, or all if there are none. One whose answer to `question` is unknown is blank."""
    fleet = stated_fleet(options)
    if fleet is None:
        raise missing_facts(open_fleet(options.data, options)[0])
    if options.labels is None and options.runs is None:
        secret, rows = _only(plantable(options)), _sample(fleet, np.arange(len(fleet.ids)), options)
        planted = Planted(fleet, secret, share=options.share, seed=options.seed)
        readings, truths = planted.take_with_truth(rows)
        return Case(secret, planted, rows, readings, truths[secret])

    if options.labels is None:
        secret, listed = _only(list(options.secrets) or ["pool"]), np.arange(len(fleet.ids))
        labels = np.full(len(fleet.ids), np.nan, np.float32)
    else:
        table = Labels(options.labels, fleet.ids)
        # Which classes a column has depends on the homes, so the one to learn must be named, as in `heating=gas`.
        classes = {secret: secret for secret in options.secrets if "=" in secret}
        columns = classes or label_columns(options, table.yes_no_columns, ())
        secret, listed = _only(list(columns)), np.unique(table.places)
        labels = table.yes_no(columns[secret])
    rows = _sample(fleet, listed, options)
    readings, labels = load(Subset(fleet, rows)), labels[rows]
    runs: Bools | None = None
    known = ~np.isnan(labels)
    if question == "locate" and options.runs is not None:
        runs, named = read_runs(options.runs, fleet, rows, options)
        known = named | (labels == 0)
    readings.kwh[~known] = np.nan
    return Case(secret, fleet, rows, readings, Truth(np.nan_to_num(labels), runs, np.ones(len(rows), bool)))


def _only(secrets: list[str]) -> str:
    if len(secrets) > 1:
        raise AuditError(f"A model learns one secret. Choose among {', '.join(secrets)}.")
    return secrets[0]


def _sample(fleet: Fleet, listed: Ints, options: TrainOptions) -> Ints:
    count = min(options.households or len(listed), max(1, MAX_SAMPLE_CELLS // (fleet.days * fleet.slots)))
    return np.sort(generator(options.seed, "sample").permutation(listed)[:count])
