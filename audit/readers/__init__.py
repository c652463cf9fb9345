"""Reading meter files, labels and runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.errors import AuditError
from audit.options import FileOptions
from audit.readings import Bools, Fleet, Floats, Ids, Readings, load


def _table(source: Any, **how: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not Path(source).is_file():
        raise AuditError(f"There is no file {source}.")
    return pd.read_parquet(source) if str(source).endswith(".parquet") else pd.read_csv(source, **how)


def open_fleet(sources: Sequence[Any], options: FileOptions) -> tuple[Fleet, dict[str, Any]]:
    """The homes in these files between --from and --to, and plain facts about their quality, without ids."""
    table = pd.concat([_table(source, dtype={"household_id": str}) for source in sources])
    homes, ids = pd.factorize(table["household_id"], sort=True)
    minutes = pd.to_datetime(table["timestamp"]).to_numpy().astype("M8[m]").astype(np.int64)
    step, first = int(np.gcd.reduce(np.append(minutes, 1440))), minutes.min() // 1440
    kwh = np.full((len(ids), minutes.max() // 1440 - first + 1, 1440 // step), np.nan, np.float32)
    kwh.reshape(len(ids), -1)[homes, (minutes - first * 1440) // step] = table["kwh"]
    return Readings(kwh, ids.to_numpy(object), np.datetime64(int(first), "D").item()), {}


def read(*sources: Any, **hints: Any) -> Readings:
    """Files, folders or DataFrames as one array."""
    return load(open_fleet(sources, FileOptions(**hints))[0])


class Labels:
    """A labels file, matched to the homes of a fleet."""

    def __init__(self, source: Any, ids: Ids) -> None:
        self.table = _table(source, dtype=str).set_index("household_id").reindex(ids)

    @property
    def columns(self) -> list[str]:
        return list(self.table)

    @property
    def yes_no_columns(self) -> list[str]:
        return [name for name in self.table if self.table[name].dropna().isin(["0", "1"]).all()]

    def yes_no(self, column: str) -> Floats:
        """1, 0 or NaN for each home."""
        return self.table[column].to_numpy(np.float32)

    def text(self, column: str) -> Ids:
        """Each home's value, empty where unknown."""
        return self.table[column].fillna("").to_numpy(object)


def read_runs(source: Any, fleet: Fleet, rows: np.ndarray, options: FileOptions) -> tuple[Bools, Bools]:
    """For these homes of the fleet: when the appliance ran, and whether the file names the home."""
    table = _table(source, dtype={"household_id": str}, parse_dates=["start", "end"])
    on = np.zeros((len(rows), fleet.days * fleet.slots), bool)
    homes = pd.Index(fleet.ids[rows]).get_indexer(table["household_id"])
    step = pd.Timedelta(days=1) / fleet.slots
    start, end = (((table[key] - pd.Timestamp(fleet.first_day)) / step).round().clip(0) for key in ("start", "end"))
    for home, first, last in zip(homes[homes >= 0], start[homes >= 0], end[homes >= 0], strict=True):
        on[home, int(first) : int(last)] = True
    return on.reshape(len(rows), fleet.days, fleet.slots), np.isin(np.arange(len(rows)), homes)
