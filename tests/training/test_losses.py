import numpy as np
import pytest
import torch

from masthead.training.losses import BoxTargets, assign_cells, compute_box_losses, compute_iou_loss
from masthead.training.networks.hull import HullNet


def make_targets(boxes, image_indices, allowed=(0, 0, 0)):
    types = torch.tensor([allowed] * len(boxes)).bool().reshape(-1, 3)
    boxes = torch.tensor(boxes).float().reshape(-1, 4)
    return BoxTargets(torch.tensor(image_indices, dtype=torch.long), boxes, types)


@pytest.mark.parametrize(("allowed", "has_type_loss"), [([0, 0, 0], False), ([1, 1, 0], True)])
def test_type_loss_applies_only_to_typed_boxes(allowed, has_type_loss):
    cells = HullNet(3)(torch.zeros(2, 96, 96, 3))
    losses = compute_box_losses(cells, make_targets([[10, 20, 70, 50]], [0], allowed), "giou")
    assert losses["box"] > 0
    assert (losses["type"] > 0) == has_type_loss


def test_batch_without_boxes_has_only_presence_loss():
    losses = compute_box_losses(HullNet(3)(torch.zeros(2, 96, 96, 3)), make_targets([], []), "giou")
    assert (losses["presence"] > 0, losses["box"], losses["type"]) == (True, 0, 0)


def test_assigned_cells_are_inside_their_box_and_disjoint():
    cells = HullNet(3)(torch.zeros(2, 96, 96, 3))
    targets = make_targets([[10, 20, 70, 50], [30, 20, 80, 56], [10, 20, 70, 50]], [0, 0, 1])
    cell_indices, quality = assign_cells(cells, targets)
    assigned = [
        set(row[row_quality > 0].tolist())
        for row, row_quality in zip(cell_indices, quality, strict=True)
    ]
    assert all(assigned)
    assert not assigned[0] & assigned[1]
    for indices, box in zip(assigned, targets.boxes, strict=True):
        centres = cells.centres[list(indices)]
        assert ((centres > box[:2]) & (centres < box[2:])).all()


@pytest.mark.parametrize(
    ("kind", "target", "expected"),
    [
        ("siou", (1, 1, 3, 3), 0.9623),
        ("siou", (1, 0, 3, 2), 0.7663),
        # Against (0, 0, 4, 2): IoU 1/2, centres 1 apart, and an enclosing box of 4 by 2.
        ("giou", (1, 1, 3, 3), 6 / 7 + 2 / 9),
        ("ciou", (0, 0, 4, 2), 0.5 + 1 / 20 + 0.04196**2 / (0.5 + 0.04196)),
        ("eiou", (0, 0, 4, 2), 0.5 + 1 / 20 + 4 / 16),
        ("wiou", (0, 0, 4, 2), 0.5 * np.exp(1 / 20)),
    ],
)
def test_iou_losses_match_worked_values(kind, target, expected):
    box = torch.tensor([0.0, 0, 2, 2], requires_grad=True)
    assert compute_iou_loss(box, torch.tensor(target).float(), kind).item() == pytest.approx(
        expected, abs=1e-4
    )
    assert compute_iou_loss(box, box.detach(), kind).item() == pytest.approx(0, abs=1e-5)
    for other in ([-1.0, -1, 3, 3], [0.0, 0, 2, 2]):  # concentric, and the same
        (gradient,) = torch.autograd.grad(compute_iou_loss(box, torch.tensor(other), kind), box)
        assert gradient.isfinite().all()
