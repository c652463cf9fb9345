"""`--require-holds`: the gate for a pipeline that publishes data."""

from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.results.results import Results


class GateFailed(Exception):
    """A defense that had to hold does not. The audit itself is whole, in `results`."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message)
        self.results = results


def require_holds(results: Results, options: RunOptions) -> None:
    """Raise unless every defense named holds. The control counts only if it was named."""
    named = [defense.spec for defense in defenses_from(options.defenses, options.effort)]
    if not named:
        raise GateFailed("No defense was named, so none holds. Add --defense.", results)
    verdicts = {spec: results.verdicts.get(spec, "not audited") for spec in named}
    if failing := [f"{spec} ({verdict})" for spec, verdict in verdicts.items() if verdict != "holds"]:
        raise GateFailed(f"Not every defense holds: {', '.join(failing)}.", results)
