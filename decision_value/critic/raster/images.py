"""Four-channel images in the form that the CNN reads. Three channels hold only a few dots, so just those are kept."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from decision_value import pitch
from decision_value.football.rasters import CONTROL
from decision_value.football.scenes import SLOTS
from decision_value.pitch import Array

BLOCK = 4  # pixels a side: the first convolution's stride, and half of its kernel
PADDED_LENGTH = 108  # unpadded, the strides never reach the last 5 m of the pitch
MOST_DOTS = 1 + 2 * SLOTS
NO_DOT = CONTROL * pitch.CELLS  # one past the players' last pixel


class Images(NamedTuple):
    control: Tensor  # (N, 27, 17, 16) uint8: pitch control, with each block's pixels in the last axis
    dots: Tensor  # (N, MOST_DOTS): where each player stands among the flattened (3, 105, 68) pixels, or NO_DOT

    @classmethod
    def of(cls, pixels: Array) -> Self:
        """From (N, 4, 105, 68) uint8, as `rasterise` draws them."""
        row, pixel = np.divmod(np.flatnonzero(pixels[:, :CONTROL] != 0), NO_DOT)
        dots = np.full((len(pixels), MOST_DOTS), NO_DOT)
        dots[row, np.arange(len(row)) - np.searchsorted(row, row)] = pixel
        control = pad(torch.tensor(pixels[:, CONTROL]), (0, 0, 0, PADDED_LENGTH - pitch.LENGTH))
        blocks = control.unfold(1, BLOCK, BLOCK).unfold(2, BLOCK, BLOCK)
        return cls(blocks.flatten(3), torch.from_numpy(dots))

    def rows(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in self))
