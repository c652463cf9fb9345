"""What a file made by another tool gives away outright: copies of real days, and real ids. It needs no key."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from audit.contracts import Component, Defense
from audit.data.readings import Floats, Readings, load
from audit.data.seeds import generator
from audit.harness.cells import Cell, Progress
from audit.options import RunOptions
from audit.releases.copies import copies_found
from audit.releases.outside import OutsideRelease
from audit.scoring.intervals import Scored
from audit.scoring.rows import Few, Row
from audit.study.study import Study

HASHES = ("md5", "sha1", "sha256")  # of an id, without a secret: anyone can work them out
MIN_HASH_DIGITS = 10
MIN_INNER_LENGTH = 6  # of an id that is found inside a longer name
COUNTER_SLACK = 10  # numbers up to this many times the rows may be a mere count
AGREEMENT_Z = 4.0


class Copies(Component):
    """Looks for real days in the release, exact or lightly jittered, on any row and date."""

    name = "copies"
    assumes = "the true readings of the homes"


class RealIds(Component):
    """Looks for the homes' own ids, or plain hashes of them, among the release's names."""

    name = "real-ids"
    assumes = "the ids of the homes"


def plan(study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]) -> Iterator[Cell]:
    for file in (defense for defense in defenses if isinstance(defense, OutsideRelease)):
        for attack, defense in ((Copies(), defenses[0]), (Copies(), file), (RealIds(), file)):
            yield Cell("giveaways", attack, defense, ("member",))


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    rows = []
    for cell in cells:
        file = cell.defense if isinstance(cell.defense, OutsideRelease) else None
        homes, release = (file.members, file.rows) if file else (load(study.plain.readings),) * 2
        if file and isinstance(cell.attack, RealIds):
            finding = _ids_found(file)
        else:
            finding = copies_found(homes, release, generator(study.seed, "copies"))
        sample = {"households": finding["homes"], "groups": finding["homes"], "positives": finding["found"]}
        rows.append(cell.row("member", Scored({}, sample, {"few": finding})))
    return rows


def _plain(name: object) -> str:
    """As a spreadsheet may have left it: in another case, and without leading zeros."""
    return str(name).strip().casefold().lstrip("0") or "0"


def _ids_found(file: OutsideRelease) -> Few:
    real = {_plain(home) for home in file.real_ids}
    hashed = {
        hashlib.new(name, str(home).encode(), usedforsecurity=False).hexdigest()[:MIN_HASH_DIGITS]: _plain(home)
        for home in file.real_ids
        for name in HASHES
    }
    named = real.intersection(map(_plain, file.rows.ids))
    if _may_be_a_count(named, len(file.rows)) and not _agree(file.members, file.rows):
        named = set()
    for name in map(str, file.rows.ids):
        named.update(real.intersection(_inner_names(name)))
        named.update(filter(None, [hashed.get(name.casefold()[:MIN_HASH_DIGITS])]))
    text = "no real id was found among the release's names"
    if named:
        text = f"the release names {len(named):,} of {len(real):,} homes by their real ids, or by plain hashes of them"
    return Few(text=text, whom="named", homes=len(real), found=len(named), p_value=float(not named), leaks=bool(named))


def _inner_names(name: str) -> Iterator[str]:
    """Every run of whole words in the name, as in `2046645` of `home_2046645_day3`."""
    words = list(re.finditer(r"[^\W_]+", name))[:12]
    runs = (name[first.start() : last.end()] for at, first in enumerate(words) for last in words[at:])
    return (plain for run in runs if run != name and len(plain := _plain(run)) >= MIN_INNER_LENGTH)


def _may_be_a_count(names: set[str], rows: int) -> bool:
    return all(re.fullmatch(r"[0-9]{1,15}", name) and int(name) <= COUNTER_SLACK * rows for name in names)


def _agree(homes: Readings, release: Readings) -> bool:
    """Whether the rows rank by energy as their namesakes do, which two unrelated numberings would not."""
    real, released = (np.array([_plain(name) for name in side.ids]) for side in (homes, release))
    _, ours, theirs = np.intersect1d(real, released, return_indices=True)

    def ranks(readings: Readings) -> Floats:
        from scipy.stats import rankdata

        centred = rankdata(np.nansum(readings.kwh, (1, 2))) - (len(readings) + 1) / 2
        return centred / (np.linalg.norm(centred) or 1)

    return bool(ranks(homes.take(ours)) @ ranks(release.take(theirs)) * np.sqrt(len(ours)) > AGREEMENT_Z)
