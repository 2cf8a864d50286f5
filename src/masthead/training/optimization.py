"""YOLOv8's gradient accumulation and weight averaging."""

import math
from collections.abc import Iterable, Sequence

from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

MAX_AVERAGE_DECAY, AVERAGE_RAMP_UPDATE_COUNT = 0.9999, 2000


class GradientAccumulator:
    """Sums gradients over steps. An optimizer skips a parameter whose gradient is None.

    Lightning's own accumulation would change the meaning of the step count in stored checkpoints.
    """

    def __init__(self) -> None:
        self._sums: dict[Tensor, Tensor] = {}

    def accumulate(self, parameters: Iterable[Tensor], *, release: bool) -> None:
        """Take the gradients of `parameters`. With `release`, set them to their sums instead."""
        for parameter in parameters:
            if (previous := self._sums.pop(parameter, None)) is not None:
                parameter.grad = previous if parameter.grad is None else previous + parameter.grad
            if not release and parameter.grad is not None:
                self._sums[parameter], parameter.grad = parameter.grad, None


def create_weight_average(network: nn.Module) -> AveragedModel:
    """Return an exponential moving average of `network`, whose decay ramps up from 0."""
    return AveragedModel(network, multi_avg_fn=_update_averages, use_buffers=True)


def _update_averages(
    averages: Sequence[Tensor], currents: Sequence[Tensor], update_count: Tensor | int
) -> None:
    # Reading update_count synchronizes with the device, so it is done once for all tensors.
    decay = MAX_AVERAGE_DECAY * (1 - math.exp(-int(update_count) / AVERAGE_RAMP_UPDATE_COUNT))
    for average, current in zip(averages, currents, strict=True):
        average.copy_(current.lerp(average, decay) if current.is_floating_point() else current)
