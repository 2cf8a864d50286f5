"""The hybrid attention transformer (Chen et al. 2023), scaled down for a nano detector.

The original has 180 channels and 36 blocks in six groups. This has 32 channels and two blocks in
one group.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEAD_COUNT, WINDOW = 32, 2, 8
CHANNEL_BLOCK_WEIGHT = 0.01


def _split_windows(x: Tensor, side: int) -> Tensor:
    """Return NHWC `x` as (batch, window, pixel, channel).

    Windows have a stride of `WINDOW`, so they overlap if `side` is larger.
    """
    if side == WINDOW:
        windows = x.unflatten(2, (-1, side)).unflatten(1, (-1, side)).transpose(2, 3)
        return windows.flatten(3, 4).flatten(1, 2)
    margin = (side - WINDOW) // 2
    windows = functional.pad(x, (0, 0, margin, margin, margin, margin))
    for axis in (2, 1):
        starts = torch.arange(0, x.shape[axis], WINDOW, device=x.device)
        spans = starts[:, None] + torch.arange(side, device=x.device)
        windows = windows.index_select(axis, spans.flatten()).unflatten(axis, (-1, side))
    return windows.transpose(2, 3).flatten(3, 4).flatten(1, 2)


class WindowAttention(nn.Module):
    """Attention from each window to a concentric window of side `key_window`."""

    offsets: Tensor

    def __init__(self, key_window: int, shift: int) -> None:
        super().__init__()
        self.key_window, self.shift = key_window, shift
        self.queries, self.keys_values = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        span = WINDOW + key_window - 1
        self.position_bias = nn.Parameter(0.02 * torch.randn(HEAD_COUNT, span * span))
        relative_positions = (
            torch.arange(WINDOW)[:, None] - torch.arange(key_window) + key_window - 1
        )
        offsets = relative_positions[:, None, :, None] * span + relative_positions[None, :, None, :]
        self.register_buffer("offsets", offsets.reshape(WINDOW**2, key_window**2), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, height, width, _ = x.shape
        # Padding shifts the windows without joining opposite edges, so no mask is needed.
        shift = self.shift
        padding = 0, 0, shift, -(width + shift) % WINDOW, shift, -(height + shift) % WINDOW
        queries = functional.pad(self.queries(x), padding)
        window_rows = queries.shape[1] // WINDOW
        keys, values = _split_windows(
            functional.pad(self.keys_values(x), padding), self.key_window
        ).chunk(2, -1)
        queries, keys, values = (
            part.flatten(0, 1).unflatten(-1, (HEAD_COUNT, -1)).transpose(1, 2)
            for part in (_split_windows(queries, WINDOW), keys, values)
        )
        bias = self.position_bias[:, self.offsets].to(queries.dtype)
        weights = (queries * (WIDTH // HEAD_COUNT) ** -0.5 @ keys.mT + bias).softmax(-1)
        attended = (
            (weights @ values)
            .transpose(1, 2)
            .reshape(batch, window_rows, -1, WINDOW, WINDOW, WIDTH)
        )
        attended = attended.transpose(2, 3).reshape(batch, window_rows * WINDOW, -1, WIDTH)
        return self.out(attended[:, shift : shift + height, shift : shift + width])


class ChannelBlock(nn.Module):
    """CAB: two convolutions, then squeeze and excite."""

    def __init__(self) -> None:
        super().__init__()
        self.convs = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH // 3, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(WIDTH // 3, WIDTH, 3, padding=1),
        )
        self.excite = nn.Sequential(
            nn.Linear(WIDTH, WIDTH // 8), nn.ReLU(), nn.Linear(WIDTH // 8, WIDTH), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.convs(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return x * self.excite(x.mean((1, 2), keepdim=True))


class AttentionBlock(nn.Module):
    """A hybrid block, or with `overlap` the overlapping cross-attention block."""

    def __init__(self, *, shift: int = 0, overlap: bool = False) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = WindowAttention(WINDOW * 3 // 2 if overlap else WINDOW, shift)
        self.channels = None if overlap else ChannelBlock()
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        normalized = self.norm(x)
        x = x + self.attention(normalized)
        if self.channels:
            x = x + CHANNEL_BLOCK_WEIGHT * self.channels(normalized)
        return x + self.mlp(x)


class HybridAttention(nn.Module):
    """One residual group of HAT, between convolutions from and to `channels`.

    With `skip` the input is added to the output, and the module starts as the identity.
    """

    def __init__(self, channels: int, *, skip: bool = False) -> None:
        super().__init__()
        self.skip = skip
        self.shallow = nn.Conv2d(channels, WIDTH, 3, padding=1)
        self.blocks = nn.Sequential(
            AttentionBlock(), AttentionBlock(shift=WINDOW // 2), AttentionBlock(overlap=True)
        )
        self.after_group = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.after_body = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.closing = nn.Conv2d(WIDTH, channels, 3, padding=1)
        if skip:
            for parameter in self.closing.parameters():
                nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        shallow = self.shallow(x)
        deep = self.blocks(shallow.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        output = self.closing(shallow + self.after_body(shallow + self.after_group(deep)))
        return x + output if self.skip else output
