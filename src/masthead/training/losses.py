"""Target assignment and losses for box detectors. Boxes are x1, y1, x2, y2.

No function here synchronizes with the device.
"""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from masthead.training.networks.head import EDGE_OFFSET_CELLS, CellPredictions

BoxLoss = Literal["giou", "ciou", "eiou", "siou", "wiou"]
CELLS_PER_BOX = 9
TYPE_SMOOTHING = 0.05
_EPS = 1e-7


class BoxTargets(NamedTuple):
    """The ground-truth boxes of a batch."""

    image_indices: Tensor  # the batch index of each box's image
    boxes: Tensor
    types: Tensor  # box, type: one True, several for a coarse label, or none if untyped


def _compute_area(size: Tensor) -> Tensor:
    # The gradient of prod() would synchronize with the device.
    return size[..., 0].clamp(min=0) * size[..., 1].clamp(min=0)


def _compute_intersection_and_union(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    (low_a, high_a), (low_b, high_b) = first.chunk(2, -1), second.chunk(2, -1)
    intersection = _compute_area(high_a.minimum(high_b) - low_a.maximum(low_b))
    return intersection, _compute_area(high_a - low_a) + _compute_area(
        high_b - low_b
    ) - intersection + _EPS


def compute_iou(first: Tensor, second: Tensor) -> Tensor:
    """Return the IoU of boxes `first` and `second`, which broadcast."""
    return torch.div(*_compute_intersection_and_union(first, second))


def compute_iou_loss(boxes: Tensor, targets: Tensor, kind: BoxLoss) -> Tensor:
    """Return the IoU-based loss `kind` between `boxes` and `targets`, which broadcast."""
    intersection, union = _compute_intersection_and_union(boxes, targets)
    iou_loss = 1 - intersection / union
    (low, high), (true_low, true_high) = boxes.chunk(2, -1), targets.chunk(2, -1)
    size, true_size = (high - low).clamp(min=_EPS), true_high - true_low
    offset = (low + high - true_low - true_high) / 2
    enclosing = high.maximum(true_high) - low.minimum(true_low) + _EPS
    distance_squared, diagonal_squared = offset.square().sum(-1), enclosing.square().sum(-1)
    match kind:
        case "giou":  # Rezatofighi et al. 2019
            return iou_loss + 1 - union / _compute_area(enclosing).maximum(union)
        case "ciou":  # Zheng et al. 2020
            # The 1e-4 keeps the angle's gradient finite for a box of zero size.
            angle, true_angle = (torch.atan2(*(s + 1e-4).unbind(-1)) for s in (size, true_size))
            shape = (2 / math.pi * (angle - true_angle)).square()
            return (
                iou_loss
                + distance_squared / diagonal_squared
                + shape * (shape / (iou_loss + shape + _EPS)).detach()
            )
        case "eiou":  # Zhang et al. 2022
            return (
                iou_loss
                + distance_squared / diagonal_squared
                + ((size - true_size) / enclosing).square().sum(-1)
            )
        case "siou":  # Gevorgyan 2022
            gamma = 2 - 2 * _compute_area(offset.abs()) / (distance_squared + _EPS)
            distance = 1 - (-gamma[..., None] * (offset / enclosing).square()).exp()
            shape = (1 - (-(size - true_size).abs() / size.maximum(true_size)).exp()) ** 4
            return iou_loss + (distance + shape).sum(-1) / 2
        case "wiou":  # Tong et al. 2023, version 1
            return iou_loss * (distance_squared / diagonal_squared.detach()).exp()


@torch.no_grad()
def assign_cells(cells: CellPredictions, targets: BoxTargets) -> tuple[Tensor, Tensor]:
    """Return each target's cell indices, and the presence target of each of those cells.

    This is task-aligned assignment (Feng et al. 2021). The presence target is 0 for a cell that is
    not allowed or is assigned to another box.
    """
    low, high = targets.boxes[:, None].chunk(2, -1)
    # A box thinner than a cell still gets the adjacent cells.
    radius = ((high - low) / 2).clamp(min=0.57 * cells.strides[0])
    allowed = ((cells.centres - (low + high) / 2).abs() < radius).all(-1)
    # A box that is far larger than a level's receptive field goes only to the coarsest level.
    allowed &= ((high - low).amax(-1) < cells.strides**2 * 1.25) | (
        cells.strides == cells.strides[-1]
    )
    ious = (
        compute_iou(targets.boxes[:, None], cells.boxes[targets.image_indices]).clamp(min=0.02)
        * allowed
    )
    presence = cells.presence[targets.image_indices].sigmoid().clamp(min=1e-8)
    alignment, cell_indices = (presence.sqrt() * ious**4).topk(CELLS_PER_BOX)
    ious = ious.gather(1, cell_indices)
    # A cell selected by two boxes goes to the box with the higher IoU.
    flat_indices = targets.image_indices[:, None] * len(cells.strides) + cell_indices
    # breaks ties
    priorities = ious + 1e-7 * torch.arange(len(flat_indices), device=flat_indices.device)[:, None]
    max_priorities = priorities.new_zeros(cells.presence.numel())
    max_priorities.scatter_reduce_(0, flat_indices.flatten(), priorities.flatten(), "amax")
    quality = (
        alignment / alignment[:, :1].clamp(min=1e-30) * ious.amax(1, keepdim=True).clamp(min=0.3)
    )
    return cell_indices, quality * (priorities >= max_priorities[flat_indices])


def compute_box_losses(
    cells: CellPredictions, targets: BoxTargets, kind: BoxLoss
) -> dict[str, Tensor]:
    """Return the weighted presence, box and type losses. `kind` selects the IoU loss."""
    cell_indices, quality = assign_cells(cells, targets)
    indices = targets.image_indices[:, None], cell_indices
    target_presence = torch.zeros_like(cells.presence).index_put_(indices, quality, accumulate=True)
    total_quality = quality.sum().clamp(min=1)

    def average_by_quality(values: Tensor) -> Tensor:
        return (values * quality).sum() / total_quality

    boxes, target_boxes = cells.boxes[indices], targets.boxes[:, None]
    bin_count = cells.edges.shape[-1]
    if bin_count == 1:
        size = (target_boxes[..., 2:] - target_boxes[..., :2]).repeat(1, 1, 2) + cells.strides[0]
        edge_loss = ((boxes - target_boxes).abs() / size).mean(-1)
    else:
        centres = cells.centres[cell_indices]
        distances = torch.cat(
            [centres - target_boxes[..., :2], target_boxes[..., 2:] - centres], -1
        )
        bin_positions = (distances / cells.strides[cell_indices, None] + EDGE_OFFSET_CELLS).clamp(
            0, bin_count - 1
        )
        # Distribution focal loss over the two adjacent bins. 0.2 is YOLOv8's weight ratio.
        bin_weights = (
            1
            - (
                bin_positions[..., None] - torch.arange(bin_count, device=bin_positions.device)
            ).abs()
        ).relu()
        edge_loss = -0.2 * (cells.edges[indices].log_softmax(-1) * bin_weights).sum(-1).mean(-1)

    log_probabilities = cells.types[indices].log_softmax(-1)
    type_loss = -log_probabilities.masked_fill(~targets.types[:, None], -1e4).logsumexp(-1)
    type_loss = type_loss.lerp(-log_probabilities.mean(-1), TYPE_SMOOTHING) * targets.types.any(
        -1, keepdim=True
    )

    presence_loss = functional.binary_cross_entropy_with_logits(
        cells.presence, target_presence.clamp(max=1), reduction="sum"
    )
    return {
        "presence": presence_loss / total_quality,
        "box": 4 * average_by_quality(compute_iou_loss(boxes, target_boxes, kind) + edge_loss),
        "type": 1.2 * average_by_quality(type_loss),
    }
