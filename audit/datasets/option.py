"""`--dataset`, which the command line and the Python API add to every command that reads files."""

from dataclasses import replace
from typing import Any

from audit.datasets import DATASETS, Dataset
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.parameters import Param, Parametrised, param

DATASET = param(None, "Real public homes in place of files, fetched once.", choices=tuple(DATASETS))


def offered(options: type[Parametrised]) -> dict[str, Param]:
    """A command's options, and `dataset` if it reads files."""
    if not issubclass(options, FileOptions):
        return options.params
    return options.params | {"dataset": replace(DATASET, key="dataset", kind=str)}


def chosen(name: Any, has_files: bool) -> Dataset:
    if has_files:
        raise AuditError("--dataset stands in place of files of readings. Give one or the other.")
    return DATASETS[DATASET.checked(name, "--dataset")]


def provided(options: type[Parametrised], given: dict[str, Any], files_key: str) -> dict[str, Any]:
    """`given` with a data set's readings under `files_key` in place of its name, and its labels where they are taken.

    Options that declare `dataset` keep the name, and find the files themselves.
    """
    rest = dict(given)
    if (name := rest.pop("dataset", None)) is None:
        return rest
    files = rest.get(files_key)
    dataset = chosen(name, has_files=bool(files) if isinstance(files, list | tuple) else files is not None)
    dataset.provide()
    if "dataset" in options.params:
        return given
    refuses_labels = "by" in options.params and not rest.get("by")  # they are only for a column to group by
    if "labels" in options.params and rest.get("labels") is None and not refuses_labels:
        rest["labels"] = dataset.labels
    return rest | {files_key: (dataset.readings,)}


def by_name(words: list[str]) -> list[str]:
    """A command's words with `--dataset` in place of a data set's files, so that it runs on any machine."""
    for dataset in DATASETS.values():
        own = {str(dataset.readings), str(dataset.labels)}
        if str(dataset.readings) in words:
            flags = {at - 1 for at, word in enumerate(words) if word in own and words[at - 1].startswith("--")}
            kept = [word for at, word in enumerate(words) if word not in own and at not in flags]
            return [*kept, "--dataset", dataset.name]
    return words
