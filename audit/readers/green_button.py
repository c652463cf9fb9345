"""Green Button XML (ESPI): an Atom feed whose entries are tied together by their links, in any order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.errors import AuditError
from audit.readers.documents import Document, NoReadings, damaged
from audit.readers.records import KWH_PER_UNIT, POWER_UNITS, Channel, Records, Store
from audit.readers.stamps import interval_lengths
from audit.readers.vocabulary import Meaning, Rank

_UNITS = {"72": "Wh", "38": "W"}
_OTHER_UNITS = {"169": "gas or water", "42": "gas or water", "119": "gas or water", "128": "gas or water"}
_FLOWS = {
    "19": Meaning("export"),
    "4": Meaning("net", rank=Rank.NET),
    "20": Meaning(rank=Rank.LAST_RESORT),
}  # the rest is import
_COUNTERS = ("1", "2", "3", "9")
_KINDS = ("UsagePoint", "MeterReading", "ReadingType", "LocalTimeParameters", "IntervalBlock")


def is_xml(head: bytes) -> bool:
    return head.lstrip().startswith(b"<")


@dataclass(eq=False)
class _Entry:
    link: str
    up: str
    related: list[str]
    fields: dict[str, str]
    readings: np.ndarray  # start and duration in seconds, and value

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
    found = (_fields(reading) for reading in element.iter("{*}IntervalReading"))
    try:
        rows = [(each["start"], each.get("duration") or "0", each.get("value") or "nan") for each in found]
        readings = np.array(rows, np.float64).reshape(-1, 3)
    except (KeyError, ValueError):
        readings = np.full((1, 3), np.nan)
    if not (np.abs(readings[:, :2]) < 1e14).all():
        raise AuditError("An IntervalReading has no start, or has text where a number belongs.")
    return readings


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
                readings = _readings(element) if is_block else np.empty((0, 3))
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


def _whole(text: str, limit: int, what: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,9}", text) or abs(int(text)) > limit:
        raise AuditError(f"Its {what} is not valid.")
    return int(text)


def read_green_button(document: Document, store: Store) -> list[str]:
    """Returns how each channel was understood."""
    entries, understood = _entries(document), set()
    points, meters, types, zones, blocks = (entries[kind] for kind in _KINDS)
    by_meter: dict[_Entry | None, list[_Entry]] = defaultdict(list)
    owners = {link: meter for meter in meters for link in (*meter.related, f"{meter.link}/IntervalBlock")}
    for block in blocks:
        owner = owners.get(block.link) or owners.get(block.up)
        by_meter[owner or _only([each for each in meters if each.owns(block)], meters, "MeterReading")].append(block)
    if not any(len(block.readings) for block in blocks):
        raise NoReadings("It has no interval readings. Billing summaries cannot be audited.")
    for meter, its_blocks in by_meter.items():
        anchor = meter or its_blocks[0]
        point = _only([each for each in points if each.owns(anchor)], points, "UsagePoint")
        kind = _only([each for each in types if each.link in anchor.related], types, "ReadingType")
        zone = next((each for each in zones if point and each.link in point.related), zones[0] if zones else None)
        fields = kind.fields if kind else {}
        unit = _UNITS.get(fields.get("uom", "")) if fields.get("uom") else store.options.unit
        is_gas = (point and point.fields.get("kind") not in (None, "", "0")) or fields.get("commodity") in (
            "7",
            "8",
            "9",
        )
        if is_gas or (fields.get("uom") and not unit):
            store.passed_over.add(
                "gas or water" if is_gas else _OTHER_UNITS.get(fields["uom"], "reactive energy or other quantities")
            )
            continue
        if not unit:
            raise AuditError("It has no ReadingType to give the unit. Give --unit kWh, Wh, kW or W.")
        meaning = _FLOWS.get(fields.get("flowDirection", ""), Meaning())
        meaning = meaning._replace(register=fields.get("accumulationBehaviour") in _COUNTERS)
        offset = _whole((zone and zone.fields.get("tzOffset")) or "0", 14 * 3600, "tzOffset") // 60
        clock = store.clock("Green Button", offset)
        clock.saw(offset)
        scale = KWH_PER_UNIT[unit] * 10.0 ** _whole(
            fields.get("powerOfTenMultiplier") or "0", 12, "powerOfTenMultiplier"
        )
        starts, durations, values = np.concatenate([block.readings for block in its_blocks]).T
        if len(values):
            found = re.search(r"UsagePoint/([^/]+)", (point or anchor).link)
            records = Records(
                store.home(_home(found[1] if found else "", point, points) or document.home),
                np.round(starts / 60).astype(np.int64),
                values * scale,
                0 if meaning.register else interval_lengths(np.round(durations / 60).astype(np.int64)),
            )
            store.add(Channel(meaning, clock, unit in POWER_UNITS, not meaning.register), records)
            understood.add(f"{meaning} in {unit}")
    return sorted(understood)


def _home(name: str, point: _Entry | None, points: Sequence[_Entry]) -> str:
    """A short number counts the usage points of one customer, so the customer's part of the link goes with it."""
    if point and (len(name) < 4 or sum(each.link.endswith(f"/{name}") for each in points) > 1):
        return "/".join(point.link.split("/")[-4:])
    return name
