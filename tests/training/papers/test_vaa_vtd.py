import numpy as np
import pytest
import torch

from masthead.inference.backend import Network
from masthead.training import trainer
from masthead.training.export.exporter import export_model
from masthead.training.papers.vaa_vtd.networks import Eca, build_cnn, compute_eca_kernel_size
from masthead.training.papers.vaa_vtd.study import compute_metrics
from masthead.training.papers.vaa_vtd.tables import compute_rule_ceilings
from masthead.training.registry import NETWORKS, create_validation, load_graph
from masthead.training.run_config import RunConfig
from masthead.training.tasks.base import TaskContext
from masthead.training.validation_curves import read_curve

pytestmark = pytest.mark.filterwarnings("ignore")


def test_eca_kernel_size_follows_equation_5():
    assert [compute_eca_kernel_size(channels) for channels in (2, 16, 32, 256, 512)] == [
        1,
        1,
        3,
        3,
        5,
    ]


def test_eca_matches_naive_loop():
    torch.manual_seed(0)
    eca, maps = Eca(32), torch.randn(2, 32, 7)
    taps, expected = eca.mix.weight.detach().numpy().ravel(), maps.numpy().copy()
    for sample in expected:
        means = [0, *sample.mean(1), 0]
        for channel in range(32):
            sample[channel] /= 1 + np.exp(-np.dot(taps, means[channel : channel + 3]))
    np.testing.assert_allclose(eca(maps).detach(), expected, atol=1e-6)


@pytest.mark.parametrize(
    "switch",
    [
        {"depth": 1},
        {"batch_norm": False},
        {"pooling": "max"},
        {"dense_layers": 1},
        {"dropout": 0.5},
        {"eca": True},
    ],
)
def test_option_changes_network_and_keeps_last_indicator(switch):
    torch.manual_seed(0)
    network = build_cnn(4, **switch).eval()
    assert repr(network) != repr(build_cnn(4))
    inputs = torch.ones(1, 23, requires_grad=True)
    network(inputs)[0, 3].backward()
    assert inputs.grad[0, 22] != 0


def test_metrics_match_worked_values():
    metrics = compute_metrics(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    assert metrics[:3] == pytest.approx((75, 250 / 3, 75))


def test_rule_ceilings_match_worked_values():
    ceilings = compute_rule_ceilings()
    expected = {"1-6": 127 / 144, "7a": 33 / 36, "7b": 33 / 36, "7d": 18 / 36}
    assert {name: ceilings[name] / 100 for name in expected} == pytest.approx(expected)


def test_training_converges_and_export_matches_pytorch(tmp_path):
    trainer.seed_weights(0)
    spec, config = NETWORKS["vaa-vtd"], RunConfig("identifier", scenes=2000)
    context = TaskContext(config=config, network_name="vaa-vtd", create_network=spec.create_network)
    task = spec.create_task(context)
    validate = task.create_validator(tmp_path)
    weights = trainer.train_task(task, tmp_path, step_count=60, validate=validate)
    first_scores, *_, last_scores = read_curve(tmp_path).values()
    assert first_scores["view"] < last_scores["view"] > 50
    assert (tmp_path / "validation.png").read_bytes().startswith(b"\x89PNG")
    validation = create_validation(weights, scene_count=100)
    metadata = export_model(weights, tmp_path / "out.onnx", validation, int8=False)
    assert metadata.scores["class named"] > 25
    graph = load_graph(weights)
    exported = Network(tmp_path / "out.onnx", "identifier")
    for (inputs,) in validation.samples[:20]:
        for actual, expected in zip(exported(inputs), graph(torch.from_numpy(inputs)), strict=True):
            np.testing.assert_allclose(actual, expected.detach(), atol=1e-5)
