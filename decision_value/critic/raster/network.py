"""The DQN-style CNN of the thesis's Figure 4.8."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn


def mixes_precision(images: Tensor) -> bool:
    """Whether to convolve in bfloat16. Weights, the action's part and the values stay in float32."""
    return images.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)


class RasterBody(nn.Module):
    """The DQN-style CNN of Figure 4.8. The action vector joins after the convolutions."""

    def __init__(self, with_action: bool) -> None:
        super().__init__()
        self.size = 512
        self.convolutions = nn.Sequential(
            nn.ZeroPad2d((0, 0, 0, 3)),  # unpadded, these strides never reach the last 5 m of the pitch
            nn.Conv2d(4, 32, 8, 4),
            nn.ReLU(),
            nn.Conv2d(32, 64, 4, 2),
            nn.ReLU(),
            nn.Conv2d(64, 64, 3, 1),
            nn.ReLU(),
            nn.Flatten(),
        )
        # One dense layer over both, in two parts, so that a scene's many options share the image's part.
        self.of_image = nn.Linear(64 * 10 * 5, self.size)
        self.of_action = nn.Linear(7, self.size, bias=False) if with_action else None

    def forward(self, state: Tensor, action: Tensor | None = None) -> Tensor:
        """(N, 4, 105, 68) uint8 images, or (N, 1, 4, 105, 68) with (N, K, 7) actions."""
        with torch.autocast(state.device.type, torch.bfloat16) if mixes_precision(state) else nullcontext():
            seen = self.of_image(self.convolutions(state.flatten(0, -4) / 255))
        seen = seen.float().unflatten(0, state.shape[:-3])
        return (seen if self.of_action is None else seen + self.of_action(action)).relu()
