"""Putting clues to a release: each side is seen through a lens, on the days and the interval that both have."""

from collections.abc import Iterator

from attacks.arrays.lazy import LazyRows, Rows, mapped
from attacks.member.presence.clue import Clue, Homes, Measures
from attacks.member.presence.lenses import Lens, Overlap, overlap
from audit.data.readings import Ints, Readings

Built = dict[tuple[str, str, Overlap], Clue]  # by lens, clue and overlap


def inquire(lens: Lens, rivals: Ints, built: Built, release: Readings, targets: Ints) -> Iterator[tuple[str, Measures]]:
    """Each clue's name and measures, one after another. A clue that is not in `built` is added to it."""
    release = lens.rearranged(release)
    shared = overlap(lens.candidates, release)
    known_kw, released_kw = lens.on_candidates(targets, shared.slots), lens.on(release, shared.slots)[:]
    rival_kw = None
    for name in lens.clues:
        build, dated = lens.recipes[name]
        if dated and not shared.days:
            continue
        known_days, released_days = shared.slices() if dated else (slice(None), slice(None))
        key = lens.name, name, shared
        if key not in built:
            rival_kw = lens.on_candidates(rivals, shared.slots) if rival_kw is None else rival_kw
            built[key] = build(Homes(_on_days(rival_kw, known_days), rivals), len(lens.candidates.ids))
        measures = built[key].measure(Homes(_on_days(known_kw, known_days), targets), released_kw[:, released_days])
        yield name, {f"{lens.name}: {name}: {what}": lens.gain * each.astype(float) for what, each in measures.items()}


def _on_days(kw: Rows, days: slice) -> Rows:
    return mapped(lambda part: part[:, days], kw) if isinstance(kw, LazyRows) else kw[:, days]
