import numpy as np
import pytest
import torch

from masthead.training.networks.mobilenet import MobileNet
from masthead.training.pruning import compute_relative_mse, distill_stem, prune_blocks

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def images():
    torch.manual_seed(0)
    coarse = 255 * torch.rand(48, 3, 16, 16)
    return torch.nn.functional.interpolate(coarse, 128).permute(0, 2, 3, 1).byte()


@pytest.fixture
def teacher(images):
    network = MobileNet()
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1
        network(images)
    return network.eval()


def test_distill_stem_halves_feature_error(teacher, images):
    student = MobileNet(slim=True)
    before = compute_relative_mse(
        student.compute_fine_features(images), teacher.compute_fine_features(images)
    )
    distill_stem(student, teacher, images, 40)
    assert (
        compute_relative_mse(
            student.compute_fine_features(images), teacher.compute_fine_features(images)
        )
        < before / 2
    )


@pytest.mark.parametrize("training", [False, True])
@torch.no_grad()
def test_prune_blocks_selects_informative_channels(teacher, images, training):
    student = MobileNet(slim=True).eval()
    student.compute_fine_features = teacher.compute_fine_features
    for block in teacher.list_blocks():
        projection = block.steps[-1][0].weight
        projection[:, torch.randperm(projection.shape[1])[24:]] = 0
    prune_blocks(student, teacher, images)
    expected = teacher(images)[-1]
    for block in student.list_blocks():
        block.steps[-1].train(training)
    assert compute_relative_mse(student(images)[-1], expected) < 0.01


def test_slim_task_distills_from_start_weights(create_task, yolo_directory):
    start = "--network", "slim", "--start", "hull-large"
    task = create_task("hull", *start, "--data", yolo_directory, "--steps", 2, "--batch", 1)
    assert (task.metadata.network, len(task.metadata.commands)) == ("slim", 2)
    assert "imagenet" in {source.name for source in task.metadata.data}
    task.compute_losses(task.sample_batch(np.random.default_rng(0)))["distillation"].backward()
    assert task.network.backbone.stem[0].weight.grad.any()


def test_slim_fine_tuning_has_no_distillation_loss(create_task, yolo_directory):
    task = create_task("hull", "--start", "hull", "--data", yolo_directory, "--batch", 1)
    assert task.metadata.network == "slim"
    assert "distillation" not in task.compute_losses(task.sample_batch(np.random.default_rng(0)))


def test_slim_network_requires_start_weights(run_command, yolo_directory, tmp_path):
    result = run_command(
        "train", "hull", "--network", "slim", "--data", yolo_directory, "--out", tmp_path / "a"
    )
    assert (result.exit_code, "hull-large" in result.stderr) == (2, True)
