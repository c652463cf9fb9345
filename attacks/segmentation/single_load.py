"""The single load extraction network of Barsim and Yang, as the PUMPNET paper describes it."""

from torch import Tensor, nn

from attacks.segmentation.learner import Learner
from attacks.segmentation.segmenter import Segmenter
from attacks.segmentation.views import compressed
from audit.contracts import param


def _unit(inputs: int, outputs: int, dilation: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())


class EncoderDecoder(Segmenter):
    """A deep encoder of dilated convolutions and a shallow decoder. It sees about half a day to either side."""

    def __init__(self, slots: int, width: int) -> None:
        super().__init__()
        stride = max(1, slots // 24)
        self.fine = nn.Sequential(_unit(1, width), _unit(width, width, dilation=2))
        self.down = nn.Conv1d(width, 2 * width, 2 * stride + 1, stride, stride)
        self.dilated = nn.ModuleList(_unit(2 * width, 2 * width, dilation) for dilation in (1, 2, 4, 4))
        self.up = nn.ConvTranspose1d(2 * width, width, stride, stride)
        self.head = nn.Sequential(_unit(width, width), nn.Conv1d(width, 1, 1))

    def forward(self, kw: Tensor) -> Tensor:
        fine = self.fine(compressed(kw).flatten(1)[:, None])
        coarse = self.down(fine)
        for unit in self.dilated:
            coarse = coarse + unit(coarse)
        return self.head(fine + self.up(coarse)[..., : fine.shape[2]]).view(kw.shape)


class SingleLoad(Learner):
    """A reconstruction of Barsim and Yang's network, which marks on and off along the series."""

    name = "single-load"
    width: int = param(16, "Channels at full resolution.", low=1, high=256, paper=64)
    batch: int = param(32, "Crops in a step.", low=2, high=4096, paper=256)

    def build(self, slots: int) -> EncoderDecoder:
        return EncoderDecoder(slots, self.width)
