"""The network: residual convolutions along the clock and along the days, on days, on blocks of days and on the month.

Tensors are window × day × clock × channel. A cell is half an hour, with its two quarters as channels.
"""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.block_cpu import LANES, FusedBlock
from attacks.synthnet.evidence import SIGNS, filled
from attacks.synthnet.windows import PROFILES, SLOTS

WEIGHTS = Path(__file__).with_name("weights.safetensors")
CELLS = SLOTS // 2
BLOCK_DAYS = 4


class Block(nn.Module):
    """A convolution along the clock, then one along the days. The clock runs on into the next day."""

    def __init__(self, width: int, clock_step: int, day_step: int) -> None:
        super().__init__()
        self.clock = nn.Conv2d(width, width, (1, 5), padding=(0, 2 * clock_step), dilation=(1, clock_step))
        self.days = nn.Conv2d(width, width, (3, 1), padding=(day_step, 0), dilation=(day_step, 1))
        self.days.weight.data *= 0.3  # there is no normalisation, so blocks start near the identity

    def forward(self, cells: Tensor) -> Tensor:
        on_one_core = cells.is_cpu and torch.get_num_threads() == 1
        is_alone = cells.requires_grad or cells.is_inference()  # under `vmap`, no gradient shows
        if on_one_core and is_alone and not cells.shape[3] % LANES:
            spacings = self.clock.dilation[1], self.days.dilation[0] * cells.shape[2]
            layers = (each.flatten(2) if each.ndim > 1 else each for each in self.parameters())
            return FusedBlock.apply(cells.flatten(1, 2), spacings, *layers).view(cells.shape)
        mixed = self.clock(cells.flatten(1, 2)[:, None].permute(0, 3, 1, 2)).relu_().permute(0, 2, 3, 1)
        return cells + self.days(mixed.reshape(cells.shape).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Ring(nn.Module):
    """A block for one typical day, whose end joins its beginning."""

    def __init__(self, width: int, step: int) -> None:
        super().__init__()
        self.step = step
        self.layers: Any = nn.Sequential(nn.Linear(4 * width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, day: Tensor) -> Tensor:
        first, activation, second = self.layers
        of_cells, of_mean = first.weight.split(3 * day.shape[2], 1)  # the day's mean is the same for every cell
        around = torch.cat([day, day.roll(self.step, 1), day.roll(-self.step, 1)], 2)
        mixed = F.linear(around, of_cells) + F.linear(day.mean(1, keepdim=True), of_mean, first.bias)
        return day + second(activation(mixed))


class Network(nn.Module):
    """Finds the secret that it is asked for in a window."""

    hour_steps = True  # see `evidence`; the first saved models were trained without

    def __init__(self, fine: int = 24, middle: int = 48, coarse: int = 64) -> None:
        super().__init__()
        self.widths = {"fine": fine, "middle": middle, "coarse": coarse}
        self.enter = nn.Linear(16, fine)
        self.enter_profiles = nn.Linear(6 * PROFILES + 12, coarse)
        self.secrets = nn.Linear(len(APPLIANCES), coarse, bias=False)
        self.profile_rings = nn.Sequential(Ring(coarse, 1))
        self.profile_to_days = nn.Linear(coarse, fine)
        self.day_encoder = Block(fine, 1, 1)
        self.down = nn.Linear(2 * BLOCK_DAYS * fine, middle)
        self.block_encoder = nn.Sequential(Block(middle, 1, 1), Block(middle, 3, 2))
        self.to_month = nn.Linear(2 * middle, 2 * coarse)
        self.month_rings = nn.Sequential(*(Ring(coarse, step) for step in (1, 3, 9, 2)))
        self.month_to_blocks = nn.Linear(2 * coarse, middle)
        self.block_decoder = nn.Sequential(Block(middle, 2, 1), Block(middle, 1, 1))
        self.up = nn.Linear(middle, 2 * BLOCK_DAYS * fine)
        self.month_to_days = nn.Linear(coarse, fine)
        self.day_decoder = Block(fine, 2, 1)
        self.runs = nn.Linear(fine, 2)
        self.traits = fine + middle + coarse
        self.shows = nn.Sequential(nn.Linear(self.traits + middle + coarse, coarse), nn.ReLU(), nn.Linear(coarse, 1))
        self.signs_to_month, self.signs_to_encoder, self.signs_to_decoder = (
            nn.Linear(2 * SIGNS, width, bias=False) for width in (coarse, fine, fine)
        )

    @classmethod
    def pretrained(cls, path: Path = WEIGHTS) -> "Network":
        """From a file of `save`: by default, the shipped one."""
        with safe_open(path, "pt") as file:
            network = cls(**json.loads((file.metadata() or {}).get("widths", "{}")))
        network.load_state_dict(load_file(path))
        return network

    def save(self, path: Path, command: str) -> None:
        """The weights in half precision, with their architecture and the command that made them."""
        weights = {name: value.half() for name, value in self.state_dict().items()}
        save_file(weights, path, {"widths": json.dumps(self.widths), "command": command})

    def forward(
        self, kw: Tensor, profiles: Tensor, facts: Tensor, secret: Tensor, signs: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of a run in each quarter hour, the logit of any run in the window, and traits that describe it.

        A second pass gets the `signs` that the first one led to. For a first pass they are None, or all zero.
        """
        count, blocks_of = len(kw), (len(kw), kw.shape[1] // BLOCK_DAYS, BLOCK_DAYS, CELLS // 2, -1)
        month = self.enter_profiles(_profile_inputs(profiles, facts)) + self.secrets(secret)[:, None]
        days = self.enter(_day_inputs(kw, profiles))
        if signs is not None:
            signs = _in_cells(signs)
            month, days = month + self.signs_to_month(signs.mean(1)), days + self.signs_to_encoder(signs)
        month = self.profile_rings(month)
        days = days + self.profile_to_days(month)[:, None]
        days = self.day_encoder(days.relu())
        blocks = self.block_encoder(self.down(days.reshape(blocks_of).transpose(2, 3).flatten(3)))
        pooled = torch.cat([blocks.mean(1), blocks.amax(1)], 2)
        month = self.month_rings(month + self.to_month(pooled).view(count, CELLS, -1))
        blocks = self.block_decoder(blocks + self.month_to_blocks(month.reshape(count, CELLS // 2, -1))[:, None])
        spread = self.up(blocks).unflatten(3, (BLOCK_DAYS, -1)).transpose(2, 3).reshape(days.shape)
        if signs is not None:
            spread = spread + self.signs_to_decoder(signs)
        days = self.day_decoder(days + spread + self.month_to_days(month)[:, None]).relu()

        blocks, month = blocks.flatten(1, 2).relu(), month.relu()
        traits = torch.cat([days.flatten(1, 2).mean(1), blocks.mean(1), month.mean(1)], 1)
        shows = self.shows(torch.cat([traits, blocks.amax(1), month.amax(1)], 1))
        return self.runs(days).view(kw.shape), shows[:, 0], traits


def _softened(kw: Tensor) -> Tensor:
    """Linear for small loads and a square root for large ones, so that neither drowns the other."""
    return kw * (kw.abs() + 0.15).rsqrt()


def _day_inputs(kw: Tensor, profiles: Tensor) -> Tensor:
    missing, kw = kw.isnan().to(kw.dtype), filled(kw, profiles)
    steps = [kw - kw.flatten(1).roll(lag, 1).view_as(kw) for lag in (1, 2, -2)]
    levels = [kw, kw - kw.amin(2, keepdim=True), kw - profiles[:, 4, None]]
    return _in_cells(torch.stack([*map(_softened, levels + steps), kw.clamp(-4, 8) / 2, missing], 1))


def _in_cells(inputs: Tensor) -> Tensor:
    """From window × channel × day × slot. A cell's two quarters move as one complex number, four times as fast."""
    cells = torch.view_as_complex(inputs.contiguous().unflatten(3, (CELLS, 2)))
    return torch.view_as_real(cells.permute(0, 2, 3, 1).contiguous()).flatten(3)


def _profile_inputs(profiles: Tensor, facts: Tensor) -> Tensor:
    shapes = torch.cat([profiles, profiles - profiles.mean(2, keepdim=True), profiles - profiles.roll(1, 2)], 1)
    shapes = _softened(shapes).unflatten(2, (CELLS, 2)).transpose(1, 2).flatten(2)
    angle = torch.arange(CELLS, device=facts.device) * (2 * torch.pi / CELLS)
    clock = torch.stack([wave(turns * angle) for turns in (1, 2, 12) for wave in (torch.sin, torch.cos)], 1)
    level = profiles[:, 2].mean(1, keepdim=True).clamp(-8, 8)
    overall = torch.cat([facts, level], 1)[:, None].expand(-1, CELLS, -1)
    return torch.cat([shapes, clock.expand(len(facts), -1, -1), overall], 2)
