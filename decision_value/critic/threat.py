"""Expected threat (xT): the value of having the ball at a place, in goals."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.pitch import Array

GRID = (16, 12)


class Threat(nn.Module):
    """A grid indexed [x, y], the same on both flanks, read with bilinear interpolation."""

    grid: Tensor

    def __init__(self, grid: Array) -> None:
        super().__init__()
        self.register_buffer("grid", torch.tensor((grid + grid[:, ::-1]) / 2, dtype=torch.float32))

    @classmethod
    def blank(cls) -> Self:
        """A grid for stored weights to fill."""
        return cls(np.zeros(GRID))

    def forward(self, xy: Tensor) -> Tensor:
        scaled = torch.stack([xy[..., 1] / pitch.WIDTH, xy[..., 0] / pitch.LENGTH], dim=-1) * 2 - 1
        values = nn.functional.grid_sample(
            self.grid[None, None], scaled.reshape(1, 1, -1, 2), padding_mode="border", align_corners=False
        )
        return values.reshape(xy.shape[:-1])

    def against(self, xy: Tensor) -> Tensor:
        """What the ball at these places is worth to the opponent."""
        return self(xy.new_tensor(pitch.SIZE) - xy)

    def at(self, xy: Array) -> Array:
        return self(torch.tensor(xy, dtype=torch.float32, device=self.grid.device)).cpu().numpy().astype("float64")
