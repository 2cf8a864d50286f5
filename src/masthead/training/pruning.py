"""Prunes a trained hull backbone (the teacher) into the slim one (the student)."""

import torch
from torch import Tensor, nn

from masthead.training.networks.blocks import InvertedBottleneck
from masthead.training.networks.mobilenet import MobileNet

_CROP_PX = 96


def compute_relative_mse(actual: Tensor, target: Tensor) -> Tensor:
    """Return the mean squared error of `actual` as a fraction of the variance of `target`."""
    return nn.functional.mse_loss(actual.float(), target.float()) / target.float().var()


def distill_stem(student: MobileNet, teacher: MobileNet, images: Tensor, step_count: int) -> None:
    """Train the student's stem for `step_count` steps to reproduce the teacher's stride-8 maps.

    The stems differ in architecture, so no weights can be copied. Their receptive fields are small,
    so small crops of `images` suffice.
    """
    parameters = [*student.stem.parameters(), *student.fine.parameters()]
    optimizer = torch.optim.Adam(parameters)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: 20 * (1 - step / step_count)
    )
    windows = images.unfold(1, _CROP_PX, 1).unfold(2, _CROP_PX, 1).permute(0, 1, 2, 4, 5, 3)
    for _ in range(step_count):
        crops = windows[
            tuple(torch.randint(size, (12,)) for size in windows.shape[:3])
        ].contiguous()
        with torch.no_grad():
            target = teacher.compute_fine_features(crops)
        optimizer.zero_grad()
        compute_relative_mse(student.compute_fine_features(crops), target).backward()
        optimizer.step()
        schedule.step()


@torch.no_grad()
def prune_blocks(student: MobileNet, teacher: MobileNet, images: Tensor) -> None:
    """Initialize each student block from the teacher block's most informative channels.

    Each block is fitted on `images`, and also compensates for the errors of earlier blocks.
    """
    student_maps, teacher_maps = (
        torch.cat([*map(net.compute_fine_features, images.split(4))]) for net in (student, teacher)
    )
    for student_block, teacher_block in zip(
        student.list_blocks(), teacher.list_blocks(), strict=True
    ):
        teacher_maps = teacher_block(teacher_maps)
        _prune_block(
            student_block,
            teacher_block,
            student_maps,
            teacher_maps - student_maps if teacher_block.residual else teacher_maps,
        )
        student_maps = student_block(student_maps)


def _prune_block(
    student_block: InvertedBottleneck, teacher_block: InvertedBottleneck, x: Tensor, target: Tensor
) -> None:
    """Fit `student_block` to map `x` to `target`, from channels of `teacher_block`."""
    *layers, _ = teacher_block.steps
    for layer in layers:
        x = layer(x)
    samples = torch.cat([x, target], 1).permute(0, 2, 3, 1).flatten(0, 2)
    mean, covariance, channel_count = samples.mean(0), samples.T.cov().double(), x.shape[1]
    covariance += 1e-4 * covariance.diagonal().mean() * torch.eye(len(covariance))
    conv, norm, _ = student_block.steps[-1].children()
    assert isinstance(conv, nn.Conv2d)
    assert isinstance(norm, nn.BatchNorm2d)
    selected = _select_channels(covariance, channel_count, conv.in_channels)
    for pruned_layer, layer in zip(student_block.steps, layers, strict=False):
        items = layer.state_dict().items()
        pruned_layer.load_state_dict(
            {k: v[selected] if v.shape[:1] == (channel_count,) else v for k, v in items}
        )
    # Fit the last convolution by least squares. Its batch norm is set to be the identity apart from
    # the bias, in training mode too.
    selected_covariance = covariance[selected][:, selected]
    weight = torch.linalg.solve(selected_covariance, covariance[selected, channel_count:]).T
    variance, weight = ((weight @ selected_covariance) * weight).sum(1).float(), weight.float()
    conv.weight.copy_(weight[..., None, None])
    state = {"weight": (variance + norm.eps).sqrt(), "bias": mean[channel_count:]}
    norm.load_state_dict(
        norm.state_dict()
        | state
        | {"running_mean": weight @ mean[selected], "running_var": variance}
    )


def _select_channels(covariance: Tensor, channel_count: int, selection_count: int) -> list[int]:
    """Return the sorted indices of `selection_count` channels, selected greedily.

    The candidates are the first `channel_count` variables of `covariance`. Each step selects the
    one that explains the most variance of the remaining variables, which are the targets.
    """
    selected: list[int] = []
    for _ in range(selection_count):
        gains = (
            covariance[:channel_count, channel_count:].square().sum(1)
            / covariance.diagonal()[:channel_count]
        )
        gains[selected] = -1
        selected.append(best := int(gains.argmax()))
        covariance = covariance - covariance[best].outer(covariance[best]) / covariance[best, best]
    return sorted(selected)
