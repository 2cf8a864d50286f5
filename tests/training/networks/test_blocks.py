import pytest
import torch

from masthead.training.networks.blocks import QuantizableConv


@pytest.fixture
def conv():
    layer = QuantizableConv(2, 1, 1, bias=False)
    layer.weight.data = torch.tensor([1.27, 0.029]).view(1, 2, 1, 1)
    return layer


@pytest.mark.parametrize(("simulates_int8", "expected"), [(False, 0.029 * 10.4), (True, 0.02 * 10)])
def test_int8_simulation_rounds_weights_and_inputs(conv, simulates_int8, expected):
    conv.simulates_int8 = simulates_int8
    inputs = torch.tensor([[0, 255], [10.4, 0]]).view(1, 2, 1, 2)
    assert conv(inputs)[0, 0, 0, 0].item() == pytest.approx(expected, rel=1e-4)


def test_gradients_pass_through_int8_rounding(conv):
    conv.simulates_int8 = True
    inputs = torch.tensor([0.0, 255]).view(1, 2, 1, 1).requires_grad_()
    conv(inputs).backward()
    assert conv.weight.grad.flatten().tolist() == pytest.approx([0, 255])
    assert inputs.grad.all()
