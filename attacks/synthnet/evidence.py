"""What a first guess at the runs reveals: the appliance's power, and how well each reading fits that power.

A small network cannot compare a reading with the home's own histogram, so this is worked out for its second pass.
Tensors are window × quarter hour unless they say otherwise. Nothing here waits for the device.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.synthnet.windows import SLOTS

SIGNS = 20
BINS = 512  # of a histogram, with zero in the middle
SMOOTHING_BINS = 24  # to either side
FINEST_BIN_KW = 0.04
LEAST_POWER_BINS, MOST_POWER_BINS = 4, 100
AHEAD_SLOTS = 8
HOUR_SLOTS = SLOTS // 24
RARE = 4e-4  # no bin is taken to be less likely


def evidence(kw: Tensor, profiles: Tensor, guess: Tensor, hour_steps: bool = True) -> Tensor:
    """Window × sign × day × slot, from the readings and the first pass's chances as window × day × slot.

    With `hour_steps`, the edges in a window of hourly readings are measured from one hour to the next but one.
    """
    present = (~kw.isnan()).flatten(1).float()
    kw = filled(kw, profiles).flatten(1)
    hourly = (kw.unflatten(1, (-1, HOUR_SLOTS)).diff() == 0).flatten(1).all(1, keepdim=True) & hour_steps
    signs = signs_of(kw, guess.flatten(1) * present, present, hourly)
    return torch.stack([each * present for each in signs.values()], 1).unflatten(2, (-1, SLOTS))


def signs_of(kw: Tensor, guess: Tensor, present: Tensor, hourly: Tensor) -> dict[str, Tensor]:
    """In the order that the shipped weights expect. A sign that holds for the whole window has one column."""
    on = guess / (guess.amax(1, keepdim=True) + 1e-6)
    half_day_lows_kw = kw.unflatten(1, (-1, SLOTS // 2)).amin(2).sort().values
    floor_kw = half_day_lows_kw[:, half_day_lows_kw.shape[1] // 4, None]
    above_kw, step_kw, switch = kw - floor_kw, _step(kw, 1), _step(on, 1)
    rough_kw = (step_kw * switch).sum(1, keepdim=True) / (switch.square().sum(1, keepdim=True) + 1)
    bin_kw = (rough_kw / 64).clamp(min=FINEST_BIN_KW)

    # An edge falls within one reading, so a step over two of them holds it all: for quarter hours, and for longer ones.
    levels, level_fit = _compared(above_kw / bin_kw, on, present)
    steps, step_fit = _compared(step_kw / bin_kw, switch, present)
    slow_kw, slow_switch = (torch.where(hourly, _step(each, HOUR_SLOTS), _step(each, 2)) for each in (kw, on))
    slow_steps, slow_fit = _compared(slow_kw / bin_kw, slow_switch, present)
    fit = 0.15 * level_fit + 0.6 * step_fit + 0.4 * slow_fit  # successive levels say much the same
    fit = torch.where(hourly, 0.1 * level_fit + 0.5 * slow_fit, fit)
    best_fit, power_bins = fit[:, LEAST_POWER_BINS:].max(1, keepdim=True)
    power_bins = power_bins + LEAST_POWER_BINS
    power_kw = power_bins * bin_kw

    level, rise, fall = levels.log_ratio(power_bins), steps.log_ratio(power_bins), steps.log_ratio(-power_bins)
    ahead = (F.pad(level, (0, AHEAD_SLOTS - 1)).unfold(1, AHEAD_SLOTS, 1).sum(2) / 2).asinh()
    return {
        "on": on,
        "guess": guess,
        "level": level,
        "rise": rise,
        "fall": fall,
        "slow_edge": slow_steps.log_ratio(power_bins) - slow_steps.log_ratio(-power_bins),
        **_beside(kw / bin_kw, on, power_bins, present),
        "levels_ahead": ahead,
        "levels_behind": ahead.roll(AHEAD_SLOTS - 1, 1),
        **_whole_days(on, level, rise, fall),
        "too_low": (above_kw / power_kw - 1).clamp(-1, 1),
        "log_above": (above_kw.relu() + 0.08).log() / 2,
        "step": (step_kw / power_kw).clamp(-1.5, 1.5),
        "last_step": ((kw - kw.roll(1, 1)) / power_kw).clamp(-1.5, 1.5),
        "log_power": power_kw.log() / 2,
        "fit": ((best_fit - fit[:, :1]) / 20).asinh() / 2,
    }


def filled(kw: Tensor, profiles: Tensor) -> Tensor:
    """A gap takes the median of its slot."""
    return torch.where(kw.isnan(), profiles[:, 5, None], kw)


class Density:
    """How often each window has each value, as a smoothed histogram. Values are counted in bins."""

    def __init__(self, values: Tensor, weights: Tensor) -> None:
        self.bins = _binned(values)
        apart = torch.arange(-SMOOTHING_BINS, SMOOTHING_BINS + 1, device=values.device)
        narrow, wide = ((-0.5 * (apart / width) ** 2).exp() / width for width in (1.2, 6))
        counts = F.pad(_histogram(self.bins, weights), (SMOOTHING_BINS, SMOOTHING_BINS))
        smooth = counts.unfold(1, len(apart), 1).flatten(0, 1).mv(narrow + 0.3 * wide).view(-1, BINS)
        self.logs = (smooth / (smooth.sum(1, keepdim=True) + 1e-6) + RARE).log()

    def shifted_fits(self, values: Tensor, weights: Tensor) -> Tensor:
        """The log likelihood of these values if 0, 1, 2 and more bins of power were added to them."""
        shifted = F.pad(self.logs[:, None], (MOST_POWER_BINS, 0), mode="replicate")[:, 0].unfold(1, BINS, 1)
        return (shifted @ _histogram(_binned(values), weights)[..., None])[..., 0].flip(1)

    def log_ratio(self, power_bins: Tensor, values: Tensor | None = None) -> Tensor:
        """How much likelier each value is with this power in it than without, halved. By default, its own values."""
        without = (torch.arange(BINS, device=power_bins.device) - power_bins).clamp(0, BINS - 1)
        ratios = F.pad((self.logs.gather(1, without) - self.logs)[:, 1:-1], (1, 1)) / 2
        return ratios.gather(1, self.bins if values is None else _binned(values))


def _compared(values: Tensor, share: Tensor, present: Tensor) -> tuple[Density, Tensor]:
    """The values that hold no `share` of the power, and how well each power accounts for those that do."""
    usual = Density(values, present * (1 - share.abs()).square())
    return usual, usual.shifted_fits(values * share.sign(), present * share.square())


def _binned(values: Tensor) -> Tensor:
    """The two outer bins take whatever lies beyond, and count for nothing."""
    return (values + (BINS + 1) / 2).clamp(0, BINS - 1).long()


def _histogram(bins: Tensor, weights: Tensor) -> Tensor:
    return F.pad(weights.new_zeros(len(bins), BINS).scatter_add_(1, bins, weights)[:, 1:-1], (1, 1))


def _step(values: Tensor, reach: int) -> Tensor:
    return values.roll(-reach, 1) - values.roll(reach, 1)


def _beside(values: Tensor, on: Tensor, power_bins: Tensor, present: Tensor) -> dict[str, Tensor]:
    """Each reading against what the rest of the home drew a slot or a day before and after."""
    rest, signs = values - power_bins * on, {}
    for name, lag in (("slot", 1), ("day", SLOTS)):
        changes = Density(rest - rest.roll(lag, 1), present)
        signs[f"{name}_before"] = changes.log_ratio(power_bins, values - rest.roll(lag, 1))
        signs[f"{name}_after"] = changes.log_ratio(power_bins, values - rest.roll(-lag, 1))
    return signs


def _whole_days(*signs: Tensor) -> dict[str, Tensor]:
    """Whether each day ran at the usual hours or was skipped: by its levels, and by its edges."""
    on, level, rise, fall = (each.unflatten(1, (-1, SLOTS)) for each in signs)
    hours = on.mean(1, keepdim=True)
    hours = hours / (hours.amax(2, keepdim=True) + 1e-6)
    switch = hours.roll(-1, 2) - hours.roll(1, 2)
    parts = {"day_levels": level * hours / 3, "day_edges": rise * switch.relu() + fall * (-switch).relu()}
    return {name: (each.sum(2, keepdim=True).asinh() * hours).flatten(1) for name, each in parts.items()}
