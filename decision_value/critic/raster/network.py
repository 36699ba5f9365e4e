"""The DQN-style CNN of the thesis's Figure 4.8."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad, pixel_unshuffle

from decision_value import pitch
from decision_value.critic.raster.images import BLOCK, NO_DOT, PADDED_LENGTH, Images
from decision_value.football.rasters import CONTROL

_KERNEL = 2 * BLOCK
_IN_CACHE = 64  # images whose activations fit a processor's cache


def has_fast_bfloat16(device: str) -> bool:
    if device == "cpu":
        return any(torch.cpu.get_capabilities().get(name) for name in ("amx_bf16", "avx512_bf16"))
    return torch.cuda.is_bf16_supported(including_emulation=False)


class FirstConvolution(nn.Conv2d):
    """32 filters of 8 × 8 with a stride of 4 over the padded image, and their ReLU.

    Pitch control is convolved block by block. A player is one pixel of value 1, so he only adds a weight of each filter
    to the four outputs that see him.
    """

    outputs: Tensor  # (NO_DOT + 1, 4): those outputs, for each pixel
    taps: Tensor  # and the weight that each gives it; one past the last where there is no such output

    def __init__(self) -> None:
        super().__init__(CONTROL + 1, 32, _KERNEL, BLOCK)
        along, across = PADDED_LENGTH // BLOCK - 1, pitch.WIDTH // BLOCK - 1
        channel, x, y = torch.unravel_index(torch.arange(NO_DOT + 1)[:, None], (CONTROL + 1, pitch.LENGTH, pitch.WIDTH))
        i, j = x // BLOCK - torch.tensor([0, 0, 1, 1]), y // BLOCK - torch.tensor([0, 1, 0, 1])
        exists = (channel < CONTROL) & (i >= 0) & (i < along) & (j >= 0) & (j < across)
        taps = (channel * _KERNEL + x - BLOCK * i) * _KERNEL + y - BLOCK * j
        self.register_buffer("outputs", torch.where(exists, i * across + j, 0), persistent=False)
        self.register_buffer("taps", torch.where(exists, taps, CONTROL * _KERNEL**2), persistent=False)

    def forward(self, images: Images) -> Tensor:  # type: ignore[override]
        by_block = pixel_unshuffle(self.weight[:, CONTROL:], BLOCK) / 255
        maps = conv2d(images.control.permute(0, 3, 1, 2).float(), by_block, self.bias).permute(0, 2, 3, 1)
        weights = pad(self.weight[:, :CONTROL].flatten(1).T, (0, 0, 0, 1)).to(maps.dtype)
        starts = torch.arange(len(maps), device=maps.device)[:, None, None] * maps.shape[1] * maps.shape[2]
        outputs, taps = (starts + self.outputs[images.dots]).flatten(), self.taps[images.dots].flatten()
        with_players = maps.flatten(0, 2).index_add(0, outputs, weights.index_select(0, taps))
        return with_players.relu_().view(maps.shape).permute(0, 3, 1, 2)


class RasterBody(nn.Module):
    """The action vector joins after the convolutions. With `bfloat16` they alone run in it; weights stay float32."""

    size = 512

    def __init__(self, with_action: bool, bfloat16: bool = False) -> None:
        super().__init__()
        self.in_bfloat16 = bfloat16
        # Stored weights name the three by these numbers.
        self.convolutions = nn.ModuleDict(
            {"1": FirstConvolution(), "3": nn.Conv2d(32, 64, 4, 2), "5": nn.Conv2d(64, 64, 3, 1)}
        )
        # One dense layer over both, in two parts, so that a scene's many options share the image's part.
        self.of_image = nn.Linear(64 * 10 * 5, self.size)
        self.of_action = nn.Linear(7, self.size, bias=False) if with_action else None

    def _convolved(self, images: Images) -> Tensor:
        first, second, third = self.convolutions.values()
        return third(second(first(images)).relu_()).relu_().flatten(1)

    def forward(self, images: Images, action: Tensor | None = None) -> Tensor:
        """N images, with (N, 7) actions or (N, K, 7)."""
        count, device = len(images.dots), images.dots.device.type
        size = _IN_CACHE if device == "cpu" else count
        with torch.autocast(device, torch.bfloat16, enabled=self.in_bfloat16):
            parts = [self._convolved(images.rows(slice(i, i + size))) for i in range(0, max(count, 1), size)]
            seen = self.of_image(torch.cat(parts)).float()
        if self.of_action is None or action is None:
            return seen.relu()
        return ((seen if action.ndim == 2 else seen[:, None]) + self.of_action(action)).relu()
