"""The options that commands share. One declaration serves the command line, suites and the Python API."""

from typing import TYPE_CHECKING, Any

from audit.datasets.option import DATASET, chosen
from audit.hints import FileOptions
from audit.parameters import REQUIRED, Parametrised, param

if TYPE_CHECKING:
    from audit.scoring.verdicts import Limits


class DataOptions(FileOptions):
    """Which homes, and what is true of them."""

    data: tuple[Any, ...] = param((), "File or folder of readings; repeatable. Without it, homes are simulated.")
    dataset: str | None = DATASET
    labels: Any = param(None, "CSV with household_id and yes/no columns.")
    label_columns: tuple[str, ...] = param((), "Column of --labels to attack; repeatable.", key="label_column")
    runs: Any = param(None, "CSV with household_id, start and end of each run of the appliance.")
    secrets: tuple[str, ...] = param(
        (),
        "pool (the default), ev, solar, heat-pump, away, or a column of --labels; repeatable.",
        key="secret",
    )
    households: int | None = param(None, "Homes to simulate (300), or to sample from --data.", low=1, high=10**8)
    days: int | None = param(None, "Days to simulate (396).", low=1, high=3660)
    interval_minutes: int | None = param(None, "Interval to simulate (15).", choices=(5, 10, 15, 30, 60))
    share: float = param(0.5, "Share of simulated or planted homes that have each secret.", above=0, high=1)
    seed: int = param(0, "Seed of everything but the noise of real releases and private models.", low=0)
    folds: int = 5  # an option of `run` alone

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._as_asked = {"data": self.data, "labels": self.labels} if self.dataset else {}
        if self.dataset:
            dataset = chosen(self.dataset, has_files=bool(self.data))
            self.data = (dataset.readings,)
            if self._wants_labels_of(dataset.labelled_secret):
                self.labels = dataset.labels

    def _wants_labels_of(self, secret: str) -> bool:
        """A data set's labels serve, unless the user brings the truth or names another secret, which is planted."""
        others = {each for each in self.secrets if each.removeprefix("has_").replace("_", "-") != secret}
        return self.labels is None and self.runs is None and not others

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """A data set goes by its name: where its files lie differs between machines."""
        return super().get_params() | self._as_asked

    def inputs(self) -> list[Any]:
        return [*self.data, self.labels, self.runs]


class ComputeOptions(Parametrised):
    """Where the work is done. Neither changes the settings."""

    device: str = param("auto", "Where networks run.", choices=("auto", "cpu", "cuda"))
    scheduler: str | None = param(None, "Address of a Dask scheduler whose workers do the work.")


class RunOptions(DataOptions, ComputeOptions):
    attacks: tuple[Any, ...] = param((), "name:key=value; repeatable. Without it, the default panel.", key="attack")
    defenses: tuple[Any, ...] = param((), "name:key=value, / sweeps and + chains; repeatable.", key="defense")
    release: Any = param(None, "File or folder that another tool made from --data, to audit in place of a defense.")
    key: Any = param(None, "For --release: CSV with each home's household_id and pseudonym.")
    holdout: Any = param(None, "For --release: readings of similar homes that it was not made from.")
    suite: str | None = param(None, "Name of a suite, or a TOML file of these options.")
    folds: int = param(5, "Folds of cross-validation.", low=2, high=100)
    effort: str = param("standard", "Sized for two cores, or the papers' settings.", choices=("standard", "paper"))
    repeats: int = param(1, "Times to repeat training and noise.", low=1, high=100)
    max_risk: float = param(0.1, "Highest risk that still holds.", above=0, below=1)
    max_exposed: float = param(0.01, "Highest share of homes singled out that still holds.", above=0, below=1)
    public: tuple[str, ...] = param(
        (), "What is known anyway, so is not asked: who is in which sum.", choices=("membership",)
    )
    prevalence: float = param(0.07, "Realistic share of owners, for the report's plain words.", above=0, below=1)
    require_holds: bool = param(False, "Exit with status 1 unless every defense named holds.")
    show_households: bool = param(False, "Let the outputs show a real home's id and readings.")
    out: str | None = param(None, "Folder for results.json and report.html (on the command line, audit-out).")

    def inputs(self) -> list[Any]:
        return [*super().inputs(), self.release, self.key, self.holdout, self.suite]

    @property
    def limits(self) -> "Limits":
        from audit.scoring.verdicts import Limits

        return Limits(self.max_risk, self.max_exposed)

    @property
    def whole_panel(self) -> bool:
        """Whether the whole default panel is among the attacks."""
        return not self.attacks or "panel" in self.attacks


class SimulateOptions(DataOptions):
    out: str = param(REQUIRED, "Folder for readings.parquet, labels.csv and runs.csv.")

    def _wants_labels_of(self, secret: str) -> bool:
        return False
