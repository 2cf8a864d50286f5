"""The parameter counts and FLOPs of AFF-LightNet's variants."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from masthead.evaluation.markdown import format_markdown_table
from masthead.training.networks.yolo import PAPER_OPTIONS, YoloNet, YoloOptions
from masthead.training.weights import count_parameters

_ALL_C2F = [1, 2, 3, 4]
# Each variant's options, then the paper's parameters in millions and GFLOPs, where it gives them.
VARIANTS = {
    "YOLOv8n": (YoloOptions(), "3.00", "8.1"),
    "+ iAFF": (YoloOptions(c2i=_ALL_C2F), "3.11", "8.1"),
    "+ GhostConv": (YoloOptions(ghost=True), "2.64", "6.7"),
    "+ DCNv2": (YoloOptions(dcn=True), "", "7.5"),
    "iAFF + GhostConv": (YoloOptions(c2i=_ALL_C2F, ghost=True), "2.75", "6.7"),
    "iAFF + DCNv2": (YoloOptions(c2i=_ALL_C2F, dcn=True), "3.17", "7.6"),
    "AFF-LightNet": (PAPER_OPTIONS["aff-lightnet"], "2.81", "6.2"),
    "MobileNetV3 backbone": (YoloOptions(backbone="mobilenetv3"), "5.65", "9.4"),
    "ShuffleNetV2 backbone": (YoloOptions(backbone="shufflenetv2"), "2.79", "7.4"),
    "+ BiFPN's weights": (YoloOptions(weighted_concat=True), "3.00", "8.1"),
    "+ slim-neck": (YoloOptions(slim_neck=True), "2.79", "7.4"),
    "Improved YOLOv8": (PAPER_OPTIONS["improved-yolov8"], "", ""),
}


def compute_model_size(options: YoloOptions) -> tuple[float, float, float]:
    """Return millions of parameters, GFLOPs, and GFLOPs without the deformable convolutions."""
    network = YoloNet(6, options).eval()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, 640, 640, 3))
    by_module = counter.get_flop_counts().items()
    deformable = sum(sum(flops.values()) for name, flops in by_module if name.endswith(".0.0.mix"))
    total = counter.get_total_flops()
    return count_parameters(network) / 1e6, total / 1e9, (total - deformable) / 1e9


def format_size_table() -> str:
    rows = []
    for name, (options, paper_millions, paper_gflops) in VARIANTS.items():
        millions, gflops, gflops_without_dcn = compute_model_size(options)
        rows.append(
            [name, f"{millions:.3f}", paper_millions, gflops, gflops_without_dcn, paper_gflops]
        )
    header = "Variant", "Parameters (M)", "Paper", "GFLOPs", "As the paper counts", "Paper"
    return format_markdown_table(header, rows)
