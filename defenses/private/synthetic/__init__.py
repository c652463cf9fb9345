"""Synthetic homes under differential privacy for whole households.

`traits` describes each real home in a few numbers. `survey` is all that sees those, through noisy sums, with `sizes`
to smooth one of them. `generator` makes homes from the survey alone, and `tuning` sets it to match.
"""

from defenses.private.synthetic.defense import DpSynthetic

__all__ = ["DpSynthetic"]
