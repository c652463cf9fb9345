"""Several repeats of one row as one row, with the spread of training and noise in its intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from audit.scoring.intervals import Metric, metric
from audit.scoring.rows import Row

_UNBOUNDED_BELOW = ("risk", "inverted_risk", "exposed")


def merge_repeats(rows: Sequence[Row]) -> Row:
    """Metrics and resamples are means over the repeats; curves and counts are the first repeat's."""
    failed = [row for row in rows if "error" in row]
    if failed or len(rows) == 1:
        return (failed or rows)[0]
    merged: Row = rows[0] | {"repeats": len(rows)}
    merged["metrics"] = {name: _merge(name, [row["metrics"][name] for row in rows]) for name in rows[0]["metrics"]}
    if "resampling" in merged:
        draws = zip(*(row["resampling"]["draws"] for row in rows), strict=True)
        means = [None if None in each else round(sum(each) / len(each), 4) for each in draws]
        merged["resampling"] = merged["resampling"] | {"draws": means}
    return merged


def _merge(name: str, repeats: Sequence[Metric]) -> Metric:
    defined = [each for each in repeats if each]
    if len(defined) < len(repeats):
        return None
    values, lows, highs = (np.array([each[key] for each in defined]) for key in ("value", "low", "high"))
    value, sd = values.mean(), values.std(ddof=1)
    # The repeats share their homes, so they narrow nothing; their own uncertainty adds to the sampling's.
    between = stdtrit(len(values) - 1, 0.975) * sd / np.sqrt(len(values))
    low, high = (
        value - np.hypot(value - lows.mean(), between),
        value + np.hypot(highs.mean() - value, between),
    )
    floor, ceiling = -np.inf if name in _UNBOUNDED_BELOW else 0, 1 if highs.max() <= 1 else np.inf
    return (metric(value, max(low, floor), min(high, ceiling)) or {}) | {"sd": round(float(sd), 6)}
