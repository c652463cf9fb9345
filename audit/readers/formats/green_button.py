"""Green Button XML (ESPI): an Atom feed whose entries are tied together by their links, in any order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.errors import AuditError
from audit.readers.documents import Document
from audit.readers.records import KWH_PER_UNIT, POWER_UNITS, Channel, Records, Store
from audit.readers.refusals import NoReadings, Unclear, damaged
from audit.readers.stamps import interval_lengths
from audit.readers.vocabulary import BOTH_WAYS, Meaning, Rank

_UNITS = {"72": "Wh", "38": "W"}
_VOLUME_UNITS = ("42", "119", "128", "169")
# The codes of ESPI's ReadingType. An absent one counts as 0.
_ELECTRICITY = ("0", "1", "2", "26")  # commodity
_PLAIN_QUALIFIERS = ("0", "2", "12", "26")  # dataQualifier: none, average, normal, sum. The others are peaks and limits
_COUNTERS = ("1", "2", "3", "9", "13", "14")  # accumulationBehaviour
_SINGLE_PHASES = ("32", "33", "64", "65", "128", "129", "256", "257", "512", "513")
_FLOWS = {
    **dict.fromkeys(("0", "1", "8"), Meaning()),  # forward, or quadrants 1 and 4
    **dict.fromkeys(("19", "10"), Meaning("export")),  # reverse, or quadrants 2 and 3
    "15": Meaning("import", "quadrant 1", Rank.TARIFF),
    "16": Meaning("export", "quadrant 2", Rank.TARIFF),
    "17": Meaning("export", "quadrant 3", Rank.TARIFF),
    "18": Meaning("import", "quadrant 4", Rank.TARIFF),
    "4": Meaning("net", rank=Rank.NET),
    **dict.fromkeys(("20", "21"), BOTH_WAYS),
}
_KINDS = ("UsagePoint", "MeterReading", "ReadingType", "LocalTimeParameters", "IntervalBlock")


def is_xml(head: bytes) -> bool:
    return head.lstrip().startswith(b"<")


@dataclass(eq=False)
class _Entry:
    link: str
    up: str
    related: list[str]
    fields: dict[str, str]
    readings: np.ndarray  # start and duration in seconds, value, the block's start and the place in it

    def owns(self, other: "_Entry") -> bool:
        return bool({other.link, other.up} & set(self.related)) or (
            bool(self.link) and other.link.startswith(f"{self.link}/")
        )


def _name(element: Any) -> str:
    return element.tag.rpartition("}")[2].rpartition(":")[2]


def _fields(element: Any) -> dict[str, str]:
    return {_name(each): (each.text or "").strip() for each in element.iter("{*}*")}


def _elements(document: Document) -> Iterator[Any]:
    """Each entry as it ends, then what is left of the tree."""
    from lxml import etree

    parser = etree.XMLPullParser(
        tag="{*}entry", encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True
    )
    with damaged(etree.LxmlError):
        for number, chunk in enumerate(document.utf8()):
            if number == 0 and re.search(rb"(?i)<(!doctype )?html", chunk[:500]):
                raise NoReadings("It is a web page, not Green Button XML.")
            if number == 0 and b"<!ENTITY" in chunk:
                raise AuditError("It declares XML entities, which are never resolved.")
            parser.feed(chunk if number else chunk.lstrip())
            for _, element in parser.read_events():
                yield element
                element.clear()
        yield parser.close()


def _readings(element: Any) -> np.ndarray:
    rows = []
    for block in element.iter("{*}IntervalBlock"):
        block_start = block.findtext("{*}interval/{*}start")
        for place, each in enumerate(map(_fields, block.iter("{*}IntervalReading"))):
            cells = each.get("start"), each.get("duration") or 0, each.get("value"), block_start
            rows.append([*("nan" if cell in (None, "") else cell for cell in cells), place])
    try:
        return np.array(rows, np.float64).reshape(-1, 5)
    except ValueError:
        raise AuditError("An IntervalReading has text where a number belongs.") from None


def _entries(document: Document) -> dict[str, list[_Entry]]:
    entries = defaultdict(list)
    for element in _elements(document):
        links = defaultdict(list)
        for link in element.iterfind("{*}link"):
            links[link.get("rel")].append(link.get("href", "").rpartition("/resource/")[2].strip("/"))
        own = "".join(links["self"][:1])
        up = "".join(links["up"][:1]) or own.rpartition("/")[0]
        for kind in _KINDS:
            if (content := element.find(f".//{{*}}{kind}")) is not None:
                is_block = kind == "IntervalBlock"
                readings = _readings(element) if is_block else np.empty(0)
                entries[kind].append(
                    _Entry(
                        own, up, list(filter(None, links["related"])), {} if is_block else _fields(content), readings
                    )
                )
    return entries


def _only(fitting: Sequence[_Entry], known: Sequence[_Entry], what: str) -> _Entry | None:
    """The entry that the links name. Without links, the only one there is."""
    if fitting or len({(each.link, *each.fields.items()) for each in known}) == 1:
        return (fitting or known)[0]
    if known:
        raise AuditError(f"Its links do not say which {what} some readings belong to.")
    return None


def _whole(fields: dict[str, str], key: str, limit: int) -> int:
    text = fields.get(key) or "0"
    if not re.fullmatch(r"[-+]?\d{1,9}", text) or abs(int(text)) > limit:
        raise AuditError(f"Its {key} is not valid.")
    return int(text)


def read_green_button(document: Document, store: Store) -> list[str]:
    """Returns how each channel was understood."""
    entries, understood = _entries(document), set()
    points, meters, types, zones, blocks = (entries[kind] for kind in _KINDS)
    by_meter: dict[_Entry | None, list[_Entry]] = defaultdict(list)
    owners = {link: meter for meter in meters for link in (*meter.related, f"{meter.link}/IntervalBlock")}
    for block in (block for block in blocks if len(block.readings)):
        owner = owners.get(block.link) or owners.get(block.up)
        by_meter[owner or _only([each for each in meters if each.owns(block)], meters, "MeterReading")].append(block)
    if not by_meter:
        raise NoReadings("It has no interval readings. Billing summaries cannot be audited.")
    for meter, its_blocks in by_meter.items():
        anchor = meter or its_blocks[0]
        point = _only([each for each in points if each.owns(anchor)], points, "UsagePoint")
        kind = _only([each for each in types if each.link in anchor.related], types, "ReadingType")
        zone = next((each for each in zones if point and each.link in point.related), zones[0] if zones else None)
        fields = (kind.fields if kind else {}) | (zone.fields if zone else {})
        if reason := _not_electricity(point, fields):
            store.passed_over.add(reason)
            continue
        home = store.home(_home(point or anchor, points) or document.home)
        understood.add(_store(home, fields, np.concatenate([block.readings for block in its_blocks]), store))
    return sorted(understood)


def _not_electricity(point: _Entry | None, fields: dict[str, str]) -> str | None:
    is_other_service = point and point.fields.get("kind") not in (None, "", "0")
    if is_other_service or (fields.get("commodity") or "0") not in _ELECTRICITY or fields.get("uom") in _VOLUME_UNITS:
        return "gas or water"
    if (fields.get("dataQualifier") or "0") not in _PLAIN_QUALIFIERS:
        return "peak demand"
    is_active = fields.get("uom") in (None, "", *_UNITS) and (fields.get("flowDirection") or "0") in _FLOWS
    return None if is_active else "reactive energy or other quantities"


def _meaning(fields: dict[str, str]) -> Meaning:
    meaning = _FLOWS[fields.get("flowDirection") or "0"]._replace(
        register=fields.get("accumulationBehaviour") in _COUNTERS
    )
    parts = [f"{key} {number}" for key in ("tou", "cpp", "consumptionTier") if (number := _whole(fields, key, 999))]
    parts += [f"phase {fields['phase']}"] if fields.get("phase") in _SINGLE_PHASES else []
    return meaning._replace(part=" ".join([meaning.part, *parts]).strip(), rank=Rank.TARIFF) if parts else meaning


def _store(home: int, fields: dict[str, str], readings: np.ndarray, store: Store) -> str:
    if not (unit := _UNITS.get(fields.get("uom", "")) or store.options.unit):
        raise Unclear("It has no ReadingType to say whether its readings are in kWh, Wh, kW or W.", unit="Wh")
    starts, durations, values, block_starts, places = readings.T
    # Without a timePeriod, readings follow one another from the start of their block.
    usual = _whole(fields, "intervalLength", 10**9)
    starts = np.where(np.isnan(starts), block_starts + places * (usual or np.nan), starts)
    durations = np.where(durations > 0, durations, usual)
    if not (np.abs([starts, durations]) < 1e14).all():
        raise AuditError("An IntervalReading has no start, and no intervalLength gives it one.")
    meaning, offset = _meaning(fields), _whole(fields, "tzOffset", 14 * 3600) // 60
    clock = store.clock("Green Button", offset)
    clock.saw(offset)
    minutes, seconds = np.divmod(np.round(starts).astype(np.int64) + 30, 60)
    lengths = 0 if meaning.register else interval_lengths(np.round(durations / 60).astype(np.int64))
    kwh = values * KWH_PER_UNIT[unit] * 10.0 ** _whole(fields, "powerOfTenMultiplier", 12)
    records = Records(home, minutes, kwh, lengths, seconds=(seconds - 30).astype(np.int8))
    store.add(Channel(meaning, clock, unit in POWER_UNITS, not meaning.register), records)
    return f"{meaning} in {unit}"


def _home(entry: _Entry, points: Sequence[_Entry]) -> str:
    """The usage point's id. A short one only counts the points of one customer, so the customer's goes with it."""
    if not (found := re.search(r"(?:[^/]+/){0,2}UsagePoint/([^/]+)", entry.link)):
        return entry.link if len(points) > 1 else ""
    is_shared = sum(point.link.endswith(f"/{found[1]}") for point in points) > 1
    return found[0] if len(found[1]) < 4 or is_shared else found[1]
