"""A measurement as it is stored: its figures, and how, where and when they were reached."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from reports.record import Record

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "benchmarks/records"
DIGITS = 4
_ROW_KEYS = ("attack", "question", "secret", "defense", "guess", "verdict", "chance")
_DEFENSE_KEYS = ("defense", "label", "kind", "verdict", "basis", "utility_loss")
_DATA_KEYS = ("households", "days", "interval_minutes", "truth", "secrets", "fingerprint")
_METRICS = ("auc", "average_precision", "iou", "miou", "top1", "precision", "recall", "risk", "exposed")


@dataclass(frozen=True)
class Measurement:
    """Its figures are `markdown`, as a benchmark printed them, or the `results` of an audit."""

    command: str
    effort: str
    hardware: str
    date: str
    commit: str
    note: str = ""  # what holds for these figures alone, and so goes when they are replaced
    markdown: str = ""
    results: Record | None = None

    def save(self, name: str) -> None:
        text = json.dumps(asdict(self) | {"markdown": self.markdown.splitlines()}, indent=1, ensure_ascii=False)
        row_to_a_line = re.sub(r"\n {4,}|\n {3}(?=[}\]])", "", text)
        (FOLDER / f"{name}.json").write_text(row_to_a_line + "\n", "utf-8")


def stored() -> dict[str, Measurement]:
    found = {path.stem: json.loads(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))}
    return {name: Measurement(**each | {"markdown": "\n".join(each["markdown"])}) for name, each in found.items()}


def trimmed(record: Record) -> Record:
    """What the page's tables need of a results.json."""
    if failed := {row["attack"] for row in record["results"] if row.get("error")}:
        raise SystemExit(f"Nothing is stored, since these attacks failed: {', '.join(sorted(failed))}.")
    rows = [_picked(row, _ROW_KEYS) | {"metrics": _picked(row["metrics"], _METRICS)} for row in record["results"]]
    entries = [
        _picked(entry, _DEFENSE_KEYS)
        | _picked(entry["guarantee"] or {}, ("risk_bound",))
        | {"utility": _errors(entry["utility"])}
        for entry in record["defenses"]
    ]
    kept = {
        "seed": record["seed"],
        "data": _picked(record["data"], _DATA_KEYS),
        "max_risk": record["settings"]["max_risk"],
        "published": record["suite"]["published"] if record["suite"] else [],
        "results": rows,
        "defenses": entries,
        "skipped": [],
    }
    return json.loads(json.dumps(kept), parse_float=lambda text: round(float(text), DIGITS))


def _errors(uses: dict[str, Any]) -> dict[str, float | None]:
    finest = uses.get("load_curve", {}).get("error_at_original_interval")
    return {name: use["value"] for name, use in uses.items()} | {"original_interval": finest}


def _picked(source: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: source[key] for key in keys if key in source}
