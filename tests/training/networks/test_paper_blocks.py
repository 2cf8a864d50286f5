"""Each block of the papers' detectors, against its equations written in NumPy."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.signal import correlate2d
from scipy.special import erf, expit, softmax
from torch import nn

from masthead.training.networks.backbones import InvertedResidual, ShuffleUnit
from masthead.training.networks.c2f import DilatedResidual, GhostConv
from masthead.training.networks.deformable import DeformableConv
from masthead.training.networks.fusion import IterativeFusion, WeightedConcat, WeightedSum
from masthead.training.networks.hat import HEAD_COUNT, WIDTH, WINDOW, HybridAttention
from masthead.training.networks.slim_neck import GSConv, VoVGSCSP


def randomize_weights(block, std=0.3):
    """Return `block` with random weights and statistics; defaults could hide a missing term."""
    torch.manual_seed(0)
    for name, values in block.state_dict().items():
        if values.is_floating_point():
            values.uniform_(0.5, 1.5) if "running_var" in name else values.normal_(0, std)
    return block.eval().requires_grad_(False)


def make_feature_maps(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def assert_output(block, inputs, expected):
    actual = block(*(torch.from_numpy(x)[None] for x in inputs))[0]
    np.testing.assert_allclose(actual, expected, atol=2e-4, rtol=1e-4)


def apply_conv(layer, x, dilation=1):
    kernels = layer.weight.numpy()
    side = (kernels.shape[-1] - 1) * dilation + 1
    dilated = np.zeros((*kernels.shape[:2], side, side))
    dilated[..., ::dilation, ::dilation] = kernels
    depthwise = kernels.shape[1] == 1
    outputs = [
        sum(correlate2d(m, k, "same") for m, k in zip([x[n]] if depthwise else x, ks, strict=True))
        for n, ks in enumerate(dilated)
    ]
    return np.array(outputs) + (0 if layer.bias is None else layer.bias.numpy()[:, None, None])


def apply_batch_norm(layer, x):
    mean, variance, scale, shift = (
        values.numpy()[:, None, None]
        for values in (layer.running_mean, layer.running_var, layer.weight, layer.bias)
    )
    return (x - mean) / np.sqrt(variance + 1e-5) * scale + shift


def apply_conv_norm_silu(unit, x):
    x = apply_batch_norm(unit[1], apply_conv(unit[0], x))
    return x * expit(x)


@pytest.mark.parametrize("stride", [1, 2])
def test_deformable_convolution_matches_naive_loop(stride):
    block, x = randomize_weights(DeformableConv(2, 3, stride), 0.5), make_feature_maps(2, 5, 8)
    side = apply_conv(block.side, x)[:, ::stride, ::stride]
    assert np.abs(side[:18]).mean() > 1  # pixels, so that many taps fall outside the map
    kernel = block.mix.weight.numpy().reshape(3, 2, 9)
    expected = np.zeros((3, *side.shape[1:]))
    for row, column, tap in np.ndindex(*side.shape[1:], 9):
        dx, dy, mask = side[tap::9, row, column]
        y_px, x_px = row * stride + tap // 3 - 1 + dy, column * stride + tap % 3 - 1 + dx
        for r, c in np.ndindex(5, 8):
            bilinear_weight = max(0, 1 - abs(y_px - r)) * max(0, 1 - abs(x_px - c))
            expected[:, row, column] += (
                expit(mask) * bilinear_weight * kernel[..., tap] @ x[:, r, c]
            )
    assert_output(block, [x], expected)


def test_initial_deformable_convolution_is_standard_convolution_halved():
    block, x = DeformableConv(2, 3, 2).requires_grad_(False), make_feature_maps(2, 5, 8)
    standard = nn.functional.conv2d(torch.tensor(x), block.mix.weight.view(3, 2, 3, 3), None, 2, 1)
    assert_output(block, [x], standard / 2)


def test_iterative_attentional_fusion():
    block, (x, y) = randomize_weights(IterativeFusion(4), 0.8), make_feature_maps(2, 4, 3, 5)

    def apply_branch(layers, z):
        first, first_norm, second, second_norm = (
            m for m in layers.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)
        )
        return apply_batch_norm(
            second_norm,
            apply_conv(second, apply_batch_norm(first_norm, apply_conv(first, z)).clip(0)),
        )

    def compute_gate(cam, z):
        return expit(
            apply_branch(cam.local, z) + apply_branch(cam.whole, z.mean((1, 2), keepdims=True))
        )

    first = compute_gate(block.rounds[0], x + y)
    second = compute_gate(block.rounds[1], first * x + (1 - first) * y)
    assert_output(block, [x, y], second * x + (1 - second) * y)


def test_ghost_convolution():
    block, x = randomize_weights(GhostConv(3, 4, 3)), make_feature_maps(3, 6, 7)
    assert block.cheap[0].weight.shape == (2, 1, 5, 5)
    intrinsic = apply_conv_norm_silu(block.primary, x)
    assert_output(
        block, [x], np.concatenate([intrinsic, apply_conv_norm_silu(block.cheap, intrinsic)])
    )


def test_dilation_wise_residual():
    block, x = randomize_weights(DilatedResidual(3)), make_feature_maps(3, 11, 13)
    regions = apply_conv_norm_silu(block.regions[1], apply_conv(block.regions[0], x))
    branches = [apply_conv(b, regions, d) for b, d in zip(block.branches, (1, 3, 5), strict=True)]
    assert_output(
        block,
        [x],
        x + apply_conv(block.mix, apply_batch_norm(block.norm, np.concatenate(branches))),
    )


def test_weighted_sum_starts_uniform_and_ignores_negative_weights():
    block, (a, b, c) = WeightedSum(3).requires_grad_(False), make_feature_maps(3, 2, 3, 4)
    assert_output(block, [a, b, c], (a + b + c) / 3.0001)
    block.weights[:] = torch.tensor([3e-4, -2, 1e-4])
    assert_output(block, [a, b, c], 0.6 * a + 0.2 * c)


def test_weighted_concat_scales_each_input():
    block, (a, b) = WeightedConcat(2).requires_grad_(False), make_feature_maps(2, 2, 3, 4)
    block.weights[:] = torch.tensor([3, 1])
    assert_output(block, [a, b], np.concatenate([0.75 * a, 0.25 * b]))


def apply_conv_norm(unit, x):
    return apply_batch_norm(unit[1], apply_conv(unit[0], x))


def interleave_channels(first, second):
    return np.array([channel for pair in zip(first, second, strict=True) for channel in pair])


def apply_gs_conv(block, x, apply_unit=apply_conv_norm_silu):
    dense = apply_unit(block.dense, x)
    return interleave_channels(dense, apply_unit(block.depthwise, dense))


def test_gs_convolution():
    block, x = randomize_weights(GSConv(3, 4, 3)), make_feature_maps(3, 6, 7)
    assert block.depthwise[0].weight.shape == (2, 1, 5, 5)
    assert_output(block, [x], apply_gs_conv(block, x))


def test_slim_neck_block():
    block, x = randomize_weights(VoVGSCSP(3, 8)), make_feature_maps(3, 6, 7)
    narrowed, bypass = (apply_conv_norm_silu(unit, x) for unit in (block.narrow, block.bypass))
    main = apply_gs_conv(block.steps[1], apply_gs_conv(block.steps[0], narrowed), apply_conv_norm)
    joined = np.concatenate([bypass, main + apply_conv_norm(block.shortcut, narrowed)])
    assert_output(block, [x], apply_conv_norm_silu(block.merge, joined))


def test_shuffle_unit():
    block, x = randomize_weights(ShuffleUnit(8, 8)), make_feature_maps(8, 6, 7)
    expand, depthwise, project = block.main
    hidden = apply_conv_norm(depthwise, apply_conv_norm(expand, x[4:]).clip(0))
    assert_output(block, [x], interleave_channels(x[:4], apply_conv_norm(project, hidden).clip(0)))


def test_inverted_residual_with_squeeze_and_excitation():
    block = randomize_weights(InvertedResidual((3, 8, 3), 3, excite=True))
    x, (expand, depthwise, excite, project) = make_feature_maps(3, 6, 7), block.steps
    hidden = apply_conv_norm(depthwise, apply_conv_norm(expand, x).clip(0)).clip(0)
    squeezed = apply_conv(excite.gate[1], hidden.mean((1, 2), keepdims=True)).clip(0)
    gate = (apply_conv(excite.gate[3], squeezed) / 6 + 0.5).clip(0, 1)
    assert_output(block, [x], x + apply_conv_norm(project, gate * hidden))


def apply_linear(layer, x):
    return x @ layer.weight.numpy().T + layer.bias.numpy()


def apply_layer_norm(layer, x):
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return x * layer.weight.numpy() + layer.bias.numpy()


def apply_gelu(x):
    return x * (1 + erf(x / 2**0.5)) / 2


def apply_window_attention(layer, x, shift, key_window):
    """Return window attention computed per pixel, with zero keys and values outside the map."""
    queries = apply_linear(layer.queries, x).reshape(*x.shape[:2], HEAD_COUNT, -1)
    padded = np.pad(
        apply_linear(layer.keys_values, x),
        [(key_window, key_window), (key_window, key_window), (0, 0)],
    )
    bias = layer.position_bias.numpy().reshape(HEAD_COUNT, WINDOW + key_window - 1, -1)
    margin, attended = (key_window - WINDOW) // 2, np.zeros_like(queries)
    for row, column, head in product(*map(range, queries.shape[:3])):
        rows, columns = (
            n - (n + shift) % WINDOW - margin + np.arange(key_window) for n in (row, column)
        )
        window = padded[np.ix_(rows + key_window, columns + key_window)].reshape(
            key_window**2, 2, HEAD_COUNT, -1
        )
        centre = key_window - 1 - margin
        position_bias = bias[head][np.ix_(centre + row - rows, centre + column - columns)].ravel()
        similarity = window[:, 0, head] @ queries[row, column, head] / np.sqrt(WIDTH / HEAD_COUNT)
        attended[row, column, head] = softmax(similarity + position_bias) @ window[:, 1, head]
    return apply_linear(layer.out, attended.reshape(x.shape))


def test_hybrid_attention_when_map_size_is_not_a_multiple_of_window():
    hat, x = randomize_weights(HybridAttention(3), 0.2), make_feature_maps(3, 9, 19)
    shallow = apply_conv(hat.shallow, x)
    deep = shallow.transpose(1, 2, 0)
    for block, shift, key_window in zip(hat.blocks, (0, 4, 0), (8, 8, 12), strict=True):
        normalized = apply_layer_norm(block.norm, deep)
        deep = deep + apply_window_attention(block.attention, normalized, shift, key_window)
        if key_window == WINDOW:
            (narrow, _, widen), (squeeze, _, excite, _) = block.channels.children()
            cab = apply_conv(
                widen, apply_gelu(apply_conv(narrow, normalized.transpose(2, 0, 1)))
            ).transpose(1, 2, 0)
            gate = expit(apply_linear(excite, apply_linear(squeeze, cab.mean((0, 1))).clip(0)))
            deep = deep + 0.01 * cab * gate
        mlp_norm, first, _, second = block.mlp
        deep = deep + apply_linear(
            second, apply_gelu(apply_linear(first, apply_layer_norm(mlp_norm, deep)))
        )
    group = shallow + apply_conv(hat.after_group, deep.transpose(2, 0, 1))
    assert_output(hat, [x], apply_conv(hat.closing, shallow + apply_conv(hat.after_body, group)))


def test_hybrid_attention_skip_starts_as_identity_and_adds_its_input():
    x = make_feature_maps(3, 8, 8)
    assert_output(HybridAttention(3, skip=True).requires_grad_(False), [x], x)
    without_skip, with_skip = (
        randomize_weights(HybridAttention(3, skip=s), 0.2) for s in (False, True)
    )
    assert_output(with_skip, [x], x + without_skip(torch.from_numpy(x)[None])[0].numpy())
