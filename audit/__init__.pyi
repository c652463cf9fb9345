# Written by `python -m audit.signatures`.
from audit.contracts.attack import Attack as Attack
from audit.contracts.attack import Knowledge as Knowledge
from audit.contracts.defense import Defense as Defense
from audit.contracts.noise import NoiseSource as NoiseSource
from audit.data.readings import Readings as Readings
from audit.errors import AuditError as AuditError
from audit.errors import NotApplicable as NotApplicable
from audit.parameters import param as param
from audit.plugins.adapters import ClassifierAttack as ClassifierAttack
from audit.plugins.adapters import ModuleAttack as ModuleAttack
from audit.plugins.checks import check_attack as check_attack
from audit.plugins.checks import check_defense as check_defense
from audit.publishing.refusal import ReleaseRefused as ReleaseRefused
from audit.results.gate import GateFailed as GateFailed
from audit.results.results import Results as Results
from audit.results.results import compare as compare
from audit.results.results import report as report
from collections.abc import Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal
import audit.contracts.model_file
import audit.data.readings
import audit.results.results
import pathlib
import typing

__version__: str
__all__: list[str]

def account(*, groups: str | PathLike[str] | None = None, forget: str | PathLike[str] | None = None) -> dict[str, typing.Any]:
    """Every release, the oldest first, and the `total` guarantee of the home that has spent the most.

    Args:
        groups: The account of all releases. Default: ~/.local/state/meter-audit/groups.npz.
        forget: Id of a release that was never handed out, to drop from the account.
    """

def inspect(*sources: Any, heatmap: Any = None, household: str | None = None, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, dataset: Literal['swiss'] | None = None) -> dict[str, typing.Any]:
    """Plain facts about files, folders or DataFrames. `heatmap` is a PNG to write, of all homes or of one.

    Args:
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        dataset: Real public homes in place of files, fetched once.
    """

def plan(*files: Any, data: Any = (), households: int | None = None, days: int | None = None, interval_minutes: int | None = None, releases: int = 1, sizes: int | Sequence[int] = (), labels: Any = None, by: str | PathLike[str] | Sequence[str | PathLike[str]] = (), max_risk: float = 0.1, max_exposed: float = 0.01, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, dataset: Literal['swiss'] | None = None, size: int | Sequence[int] = ()) -> dict[str, typing.Any]:
    """The releases that hold by proof, each with its expected error and its command. They are alternatives.

    Args:
        data: Files or folders of readings, if at hand.
        households: Number of homes, where there are no files.
        days: Days in one release (all of the files').
        interval_minutes: Interval of the readings (the files').
        releases: Releases of these homes that must hold together.
        sizes: Also plan random groups of this many homes; repeatable.
        labels: CSV with household_id and the column that --by names.
        by: Also plan a sum for each value in this column of --labels; repeatable.
        max_risk: Highest risk that still holds.
        max_exposed: Highest share of homes singled out that still holds.
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        dataset: Real public homes in place of files, fetched once.
    """

def predict(model: Any, *files: Any, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, device: Literal['auto', 'cpu', 'cuda'] = 'auto', scheduler: str | PathLike[str] | None = None, data: Any = (), attack: Any = None, out: str | PathLike[str], dataset: Literal['swiss'] | None = None) -> dict[str, typing.Any]:
    """Score the homes in `files` or `data`, write the results into `out`, and return their summary.

    Args:
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        device: Where networks run.
        scheduler: Address of a Dask scheduler whose workers do the work.
        model: A file written by audit train.
        data: Files or folders of readings.
        attack: file.py:Class, if the model was trained with such a plug-in.
        out: Folder for scores.csv, runs.csv and the other results.
        dataset: Real public homes in place of files, fetched once.
    """

def protect(*files: Any, data: Any = (), defense: Any, out: str | PathLike[str], audit: Any = None, accept_risk: str | PathLike[str] | None = None, max_risk: float | None = None, max_exposed: float | None = None, interval_minutes: int | None = None, key: str | PathLike[str] | None = None, labels: Any = None, name_sums: bool = False, groups: str | PathLike[str] | None = None, scheduler: str | PathLike[str] | None = None, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, dataset: Literal['swiss'] | None = None) -> dict[str, typing.Any]:
    """Write the release of these files or DataFrames to `out`, and give the note that goes beside it.

    Raises `ReleaseRefused` unless the release holds, by proof or by a matching audit, or its risk is accepted.

    Args:
        data: Files or folders of readings.
        defense: The defense, as name:key=value, with + to chain.
        out: The release: a .parquet or a .csv file.
        audit: results.json of an audit of this defense on these readings. A proof needs none.
        accept_risk: Write a release that does not hold, with this reason in its note.
        max_risk: Highest risk that still holds (the audit's, or 0.1).
        max_exposed: Highest share of homes singled out that still holds (the audit's, or 0.01).
        interval_minutes: Interval of the input. A guarantee needs it, with --from and --to.
        key: CSV file to write with each home's pseudonym. Without it, no key is kept.
        labels: CSV with household_id and the column that the sums go by.
        name_sums: Name each sum after its value in that column, not by a pseudonym.
        groups: The account of all releases. Default: ~/.local/state/meter-audit/groups.npz.
        scheduler: Address of a Dask scheduler whose workers do the work.
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        dataset: Real public homes in place of files, fetched once.
    """

def read(*sources: Any, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, dataset: Literal['swiss'] | None = None) -> audit.data.readings.Readings:
    """Files, folders or DataFrames as one array.

    Args:
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        dataset: Real public homes in place of files, fetched once.
    """

def run(*, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, data: Any = (), dataset: Literal['swiss'] | None = None, labels: Any = None, label_columns: str | PathLike[str] | Sequence[str | PathLike[str]] = (), runs: Any = None, secrets: str | PathLike[str] | Sequence[str | PathLike[str]] = (), households: int | None = None, days: int | None = None, interval_minutes: Literal[5, 10, 15, 30, 60] | None = None, share: float = 0.5, seed: int = 0, device: Literal['auto', 'cpu', 'cuda'] = 'auto', scheduler: str | PathLike[str] | None = None, attacks: Any = (), defenses: Any = (), release: Any = None, key: Any = None, holdout: Any = None, suite: str | PathLike[str] | None = None, folds: int = 5, effort: Literal['standard', 'paper'] = 'standard', repeats: int = 1, max_risk: float = 0.1, max_exposed: float = 0.01, public: Literal['membership'] | Sequence[Literal['membership']] = (), prevalence: float = 0.07, require_holds: bool = False, show_households: bool = False, out: str | PathLike[str] | None = None, label_column: str | PathLike[str] | Sequence[str | PathLike[str]] = (), secret: str | PathLike[str] | Sequence[str | PathLike[str]] = (), attack: Any = (), defense: Any = ()) -> audit.results.results.Results:
    """Run attacks against defenses. Files are written only if `out` is given.

    Args:
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        data: File or folder of readings; repeatable. Without it, homes are simulated.
        dataset: Real public homes in place of files, fetched once.
        labels: CSV with household_id and yes/no columns.
        label_columns: Column of --labels to attack; repeatable.
        runs: CSV with household_id, start and end of each run of the appliance.
        secrets: pool (the default), ev, solar, heat-pump, away, or a column of --labels; repeatable.
        households: Homes to simulate (300), or to sample from --data.
        days: Days to simulate (396).
        interval_minutes: Interval to simulate (15).
        share: Share of simulated or planted homes that have each secret.
        seed: Seed of everything but the noise of real releases and private models.
        device: Where networks run.
        scheduler: Address of a Dask scheduler whose workers do the work.
        attacks: name:key=value; repeatable. Without it, the default panel.
        defenses: name:key=value, / sweeps and + chains; repeatable.
        release: File or folder that another tool made from --data, to audit in place of a defense.
        key: For --release: CSV with each home's household_id and pseudonym.
        holdout: For --release: readings of similar homes that it was not made from.
        suite: Name of a suite, or a TOML file of these options.
        folds: Folds of cross-validation.
        effort: Sized for two cores, or the papers' settings.
        repeats: Times to repeat training and noise.
        max_risk: Highest risk that still holds.
        max_exposed: Highest share of homes singled out that still holds.
        public: What is known anyway, so is not asked: who is in which sum.
        prevalence: Realistic share of owners, for the report's plain words.
        require_holds: Exit with status 1 unless every defense named holds.
        show_households: Let the outputs show a real home's id and readings.
        out: Folder for results.json and report.html (on the command line, audit-out).
    """

def simulate(*, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, data: Any = (), dataset: Literal['swiss'] | None = None, labels: Any = None, label_columns: str | PathLike[str] | Sequence[str | PathLike[str]] = (), runs: Any = None, secrets: str | PathLike[str] | Sequence[str | PathLike[str]] = (), households: int | None = None, days: int | None = None, interval_minutes: Literal[5, 10, 15, 30, 60] | None = None, share: float = 0.5, seed: int = 0, out: str | PathLike[str], label_column: str | PathLike[str] | Sequence[str | PathLike[str]] = (), secret: str | PathLike[str] | Sequence[str | PathLike[str]] = ()) -> list[pathlib.Path]:
    """Write simulated homes, or those of `data` with a secret planted. `runs.csv` is the first secret's.

    Args:
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        data: File or folder of readings; repeatable. Without it, homes are simulated.
        dataset: Real public homes in place of files, fetched once.
        labels: CSV with household_id and yes/no columns.
        label_columns: Column of --labels to attack; repeatable.
        runs: CSV with household_id, start and end of each run of the appliance.
        secrets: pool (the default), ev, solar, heat-pump, away, or a column of --labels; repeatable.
        households: Homes to simulate (300), or to sample from --data.
        days: Days to simulate (396).
        interval_minutes: Interval to simulate (15).
        share: Share of simulated or planted homes that have each secret.
        seed: Seed of everything but the noise of real releases and private models.
        out: Folder for readings.parquet, labels.csv and runs.csv.
    """

def train(*, timezone: str | PathLike[str] | None = None, unit: Literal['kWh', 'Wh', 'kW', 'W'] | None = None, stamps: Literal['start', 'end'] | None = None, date_order: Literal['dmy', 'mdy'] | None = None, column: str | PathLike[str] | None = None, id_column: str | PathLike[str] | None = None, time_column: str | PathLike[str] | None = None, import_column: str | PathLike[str] | None = None, export_column: str | PathLike[str] | None = None, home_columns: str | PathLike[str] | None = None, import_rows: str | PathLike[str] | None = None, export_rows: str | PathLike[str] | None = None, direction: Literal['import', 'export'] | None = None, section: int | None = None, conflicts: Literal['missing'] | None = None, from_date: date | str | None = None, to_date: date | str | None = None, data: Any = (), dataset: Literal['swiss'] | None = None, labels: Any = None, label_columns: str | PathLike[str] | Sequence[str | PathLike[str]] = (), runs: Any = None, secrets: str | PathLike[str] | Sequence[str | PathLike[str]] = (), households: int | None = None, days: int | None = None, interval_minutes: int | None = None, share: float = 0.5, seed: int = 0, attacks: Any = (), defenses: Any = (), effort: Literal['standard', 'paper'] = 'standard', device: Literal['auto', 'cpu', 'cuda'] = 'auto', groups: str | PathLike[str] | None = None, out: str | PathLike[str], label_column: str | PathLike[str] | Sequence[str | PathLike[str]] = (), secret: str | PathLike[str] | Sequence[str | PathLike[str]] = (), attack: Any = (), defense: Any = ()) -> audit.contracts.model_file.ModelFile:
    """Fit an attack and save it to `out`. A private model of real homes is entered in the account of releases.

    Args:
        timezone: Zone of wall-clock stamps, such as Europe/Vienna.
        unit: Unit of the readings.
        stamps: Which end of its interval a stamp marks.
        date_order: Order of day and month.
        column: The one column of readings. Columns go by header, or by position from 1.
        id_column: Column that names the home, or none.
        time_column: Column of the stamps, or several such as Date,Hour.
        import_column: Columns of energy drawn, such as 3 or 3,4. They add up.
        export_column: Columns of energy fed in.
        home_columns: Columns that hold a home each, such as 2-40.
        import_rows: Rows of energy drawn, as COLUMN=VALUE. Others are left out.
        export_rows: Rows of energy fed in, as COLUMN=VALUE.
        direction: Direction of all readings in tables.
        section: Read only this table or sheet of each file, counted from 1.
        conflicts: What readings that disagree count as.
        from_date: First day to use.
        to_date: Last day to use.
        data: File or folder of readings; repeatable. Without it, homes are simulated.
        dataset: Real public homes in place of files, fetched once.
        labels: CSV with household_id and yes/no columns.
        label_columns: Column of --labels to attack; repeatable.
        runs: CSV with household_id, start and end of each run of the appliance.
        secrets: pool (the default), ev, solar, heat-pump, away, or a column of --labels; repeatable.
        households: Homes to simulate (300), or to sample from --data.
        days: Days to simulate (396).
        interval_minutes: Interval to simulate (15), or that of --data, which dp-sgd needs with --from and --to.
        share: Share of simulated or planted homes that have each secret.
        seed: Seed of everything but the noise of real releases and private models.
        attacks: The attack to fit, as name:key=value.
        defenses: Train on what this defense releases, or under its rule.
        effort: Sized for two cores, or the papers' settings.
        device: Where networks run.
        groups: The account of all releases. Default: ~/.local/state/meter-audit/groups.npz.
        out: The model file to write.
    """
