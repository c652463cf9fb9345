"""Real public homes by name, for `--dataset`: fetched once, checked, and kept as files that the readers take."""

from audit.datasets.dataset import Dataset
from audit.datasets.swiss import SWISS

DATASETS: dict[str, Dataset] = {SWISS.name: SWISS}
