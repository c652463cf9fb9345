"""The options of `audit train` and `audit predict`."""

from typing import Any

from audit.hints import FileOptions
from audit.options import ComputeOptions, DataOptions, RunOptions
from audit.parameters import REQUIRED, param
from audit.publishing.options import AccountOptions


class TrainOptions(DataOptions):
    attacks: tuple[Any, ...] = param(REQUIRED, "The attack to fit, as name:key=value.", key="attack")
    defenses: tuple[Any, ...] = param((), "Train on what this defense releases, or under its rule.", key="defense")
    effort: str = RunOptions.params["effort"]  # type: ignore[assignment]
    device: str = RunOptions.params["device"]  # type: ignore[assignment]
    interval_minutes: int | None = param(
        None, "Interval to simulate (15), or that of --data, which dp-sgd needs with --from and --to.", low=1, high=1440
    )
    groups: str | None = param(None, AccountOptions.params["groups"].help)
    out: str = param(REQUIRED, "The model file to write.")


class PredictOptions(FileOptions, ComputeOptions):
    model: str = param(REQUIRED, "A file written by audit train.", positional=True)
    data: tuple[Any, ...] = param(REQUIRED, "Files or folders of readings.", positional=True, key="file")
    attack: Any = param(None, "file.py:Class, if the model was trained with such a plug-in.")
    out: str = param(REQUIRED, "Folder for scores.csv, runs.csv and the other results.")
