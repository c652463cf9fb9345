"""What headers and cells mean, by the words in vocabulary.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

VOCABULARY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
ID_CONCEPTS = ("household", "metering_point", "meter", "customer", "id")
METERING_POINT = re.compile(r"\b(?:AT|DE|CH)\d[\dA-Z]{30}\b")
_OBIS = re.compile(r"(?<![\d.])([1-8])\.(8|9|29|4|5|7)\.(\d)\b")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
DIRECTION_CONCEPTS = ("import", "export", "either_way", "generation", "net")
_CHANNEL_CONCEPTS = (*DIRECTION_CONCEPTS, "register", "tariff", "controlled", "total")


def clean(cell: object) -> str:
    """A cell without padding, and without the ="..." that keeps spreadsheets from rounding ids."""
    text = "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip().strip("\ufeff\u200b\0")
    return text.removeprefix("=")[1:-1].strip() if text.startswith(('="', '"')) and text.endswith('"') else text


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.translate(_UMLAUTS)))


@lru_cache(4096)
def plain(text: str) -> str:
    """Lower-case words with single spaces. Dots between digits stay, for OBIS codes."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    text = re.sub(r"(?<!\S)(A-|-A)(?!\w)", "export", re.sub(r"(?<!\S)(A\+|\+A)(?!\w)", "import", text))
    text = re.sub(r"(?<!\S)([RQ][ic]?[-+]|[-+][RQ][ic]?)(?!\w)", "reactive", text)
    return " ".join(re.findall(r"(?:[^\W_]|(?<=\d)\.(?=\d))+", _unaccented(text.casefold())))


@cache
def _pattern(concept: str) -> re.Pattern[str]:
    known = VOCABULARY["words"] | VOCABULARY["units"]
    words = "|".join(re.sub(r"(?<!\.)\*", r"[a-z]*", _unaccented(word)) for word in known[concept])
    return re.compile(rf"\b(?:{words})\b")


@lru_cache(4096)
def word(text: str, *concepts: str) -> str:
    """A word in this text that belongs to one of the concepts, else ''."""
    text = plain(text)
    return next((found[0] for concept in concepts if (found := _pattern(concept).search(text))), "")


def unit_in(text: str) -> str | None:
    return next((unit for unit in VOCABULARY["units"] if word(text, unit)), None)


def names_channel(text: str) -> bool:
    return bool(word(text, *_CHANNEL_CONCEPTS) or _OBIS.search(text))


def is_known(text: str) -> bool:
    """Whether the text has a word that describes readings, and so is not merely a home's name."""
    return names_channel(text) or bool(
        word(text, "measure", "variant", "substitute", "filler", "circuit") or unit_in(text)
    )


def is_bare_id(header: str) -> bool:
    """As `meter number` is, and `household size` is not."""
    is_plain = all(word(each, *ID_CONCEPTS, "id_filler") for each in plain(header).split())
    return is_plain and bool(word(header, *ID_CONCEPTS))


def id_rank(header: str) -> int | None:
    """How surely a column names the home, 0 being the surest."""
    if not is_bare_id(header) and (
        is_known(header) or word(header, "quantity", "attribute", "channel", "quality", "time")
    ):
        return None
    return next((rank for rank, concept in enumerate(ID_CONCEPTS) if word(header, concept)), None)


def spelled_out(cell: str) -> str:
    """A channel code such as CL or B1 in words. Other text stays as it is."""
    for code, words in VOCABULARY["codes"].items():
        if found := re.fullmatch(code, plain(cell)):
            return found.expand(words)
    return cell


def channel_words(cell: str) -> str:
    """What a cell of a channel column says about its row's reading, if anything."""
    words = spelled_out(cell)
    return words if names_channel(words) or not_electricity(words) or unit_in(words) else ""


def date_part_places(header: Sequence[str]) -> list[int]:
    """The columns of the year, the month and the day, or else none."""
    places = [[at for at, cell in enumerate(header) if word(cell, part)] for part in ("year", "month", "day")]
    return [fitting[0] for fitting in places] if all(places) else []


class Rank(IntEnum):
    """Of two channels that overlap, the earlier is used. Those of one rank add up."""

    MAIN = auto()
    TOTAL = auto()
    CONTROLLED = auto()
    TARIFF = auto()
    NET = auto()
    LAST_RESORT = auto()


class Meaning(NamedTuple):
    """What a stream of numbers measures."""

    direction: str = "import"  # or export, net, generation, or `either` until that is settled
    part: str = ""  # a tariff or a circuit
    rank: Rank = Rank.MAIN
    register: bool = False

    def __str__(self) -> str:
        return " ".join(filter(None, (self.direction, self.part and f"({self.part})", "register" * self.register)))


BOTH_WAYS = Meaning(part="plus export", rank=Rank.LAST_RESORT)  # what flows in and what flows out, added up


def not_electricity(text: str) -> str | None:
    """Why numbers under these words are no readings, if so."""
    obis = _OBIS.search(text)
    if word(text, "reactive") or (obis and obis[1] > "2"):
        return "reactive or apparent energy"
    if word(text, "share"):
        return "shares of the total"
    if not unit_in(text) and (first := plain(text).partition(" ")[0]) and word(first, "quantity"):
        return "other quantities"
    return "gas or water" if word(text, "gas") else None


def meaning_of(text: str) -> Meaning:
    obis = _OBIS.search(text)
    if obis:
        direction = "import" if obis[1] == "1" else "export"
    elif word(text, "export"):
        direction = "net" if word(text, "import") and word(text, "net", "import_only") else "export"
    elif word(text, "generation"):
        direction = "generation"
    elif word(text, "either_way") and not word(text, "import"):
        direction = "either"
    else:
        direction = "net" if word(text, "net") and word(text, "import") in ("", "consumption", "usage") else "import"
    tariff = (f"tariff {obis[3]}" if obis[3] != "0" else "") if obis else word(text, "tariff")
    part = word(text, "controlled") or tariff
    ranks = {
        Rank.NET: direction == "net",
        Rank.LAST_RESORT: word(text, "last_resort"),
        Rank.CONTROLLED: word(text, "controlled"),
        Rank.TARIFF: tariff,
        Rank.TOTAL: word(text, "total") or obis,
    }
    rank = next((rank for rank, applies in ranks.items() if applies), Rank.MAIN)
    return Meaning(direction, part, rank, bool(word(text, "register")) and not word(tariff, "register"))


def obis_unit(text: str) -> str | None:
    obis = _OBIS.search(text)
    return None if obis is None else "kWh" if obis[2] in ("8", "9", "29") else "kW"
