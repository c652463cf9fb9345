"""One public data set: where it comes from, and where it is kept."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from audit.data.files import whole_files
from audit.errors import AuditError

log = logging.getLogger("audit")


@dataclass(frozen=True)
class Dataset:
    """Published files, and how they become a file of readings and a file of labels."""

    name: str
    credit: str
    url: str  # of the folder that holds the published files
    sha256: Mapping[str, str]  # by file name
    labelled_secret: str
    convert: Callable[[Path, BinaryIO, BinaryIO], None]  # from their folder, into the readings and the labels

    @property
    def folder(self) -> Path:
        return user_cache_path("meter-audit") / "datasets" / self.name

    @property
    def readings(self) -> Path:
        return self.folder / "readings.parquet"

    @property
    def labels(self) -> Path:
        return self.folder / "labels.csv"

    def provide(self) -> None:
        """Make sure that the readings and the labels are there, and give the credit."""
        if not (self.readings.exists() and self.labels.exists()):
            for file in self.sha256:
                self._fetch(file)
            with whole_files(self.readings, self.labels) as (readings, labels):
                self.convert(self.folder, readings, labels)
        log.warning("Data: %s", self.credit)  # a warning shows in Python too, where no logging is set up

    def _fetch(self, file: str) -> None:
        import pooch
        from requests import RequestException

        try:
            pooch.retrieve(self.url + file, f"sha256:{self.sha256[file]}", file, self.folder)
        except RequestException:
            is_there = (self.folder / file).exists()
            fault = "is not the published file, and could not be fetched" if is_there else "could not be fetched"
            raise AuditError(f"{file} {fault}. {self._by_hand()}") from None
        except ValueError:
            raise AuditError(f"{file} arrived with the wrong hash, so it was discarded. {self._by_hand()}") from None

    def _by_hand(self) -> str:
        files = "".join(f"\n  {self.url}{file}\n    SHA-256 {digest}" for file, digest in self.sha256.items())
        return f"Download these on another machine, put them into {self.folder}, and run this again:{files}"
