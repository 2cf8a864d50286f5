"""DCNv2: modulated deformable convolution (Zhu et al. 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

TAP_COUNT = 9
# For `side`, as in the paper. At the full rate, offsets grow until most taps miss their object.
OFFSET_LEARNING_RATE_FACTOR = 0.1


class DeformableConv(nn.Module):
    """A 3 x 3 DCNv2 as one `grid_sample` and a 1 x 1 convolution, for any ONNX runtime."""

    def __init__(self, channels_in: int, channels_out: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        # Predicts the taps' x offsets, then their y offsets, then their mask logits.
        self.side = nn.Conv2d(channels_in, 3 * TAP_COUNT, 3, stride, 1)
        for parameter in self.side.parameters():
            nn.init.zeros_(parameter)
        self.mix = nn.Conv1d(channels_in * TAP_COUNT, channels_out, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        dx, dy, mask = self.side(x).float().contiguous().chunk(3, 1)
        batch, _, height, width = mask.shape
        tap = torch.arange(TAP_COUNT, device=x.device)[:, None, None]
        columns = torch.arange(width, device=x.device) * self.stride + tap % 3 - 1
        rows = torch.arange(height, device=x.device)[:, None] * self.stride + tap // 3 - 1
        grid = torch.stack(
            [(2 * (columns + dx) + 1) / x.shape[3] - 1, (2 * (rows + dy) + 1) / x.shape[2] - 1], -1
        )
        taps = functional.grid_sample(x.float(), grid.flatten(1, 2), align_corners=False)
        taps = taps.unflatten(2, (TAP_COUNT, height)) * mask.sigmoid()[:, None]
        # Only the output is converted to channels-last, because `taps` is several times as large.
        mixed: Tensor = self.mix(taps.reshape(batch, -1, height * width))
        return mixed.unflatten(2, (height, width)).contiguous(memory_format=torch.channels_last)
