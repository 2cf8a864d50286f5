"""YOLOv8n, with an option for each change that AFF-LightNet or the lights paper makes."""

from functools import partial
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from torch import Tensor, nn
from torch.nn import functional

from masthead.training.losses import BoxLoss
from masthead.training.networks.backbones import BACKBONES, Backbone
from masthead.training.networks.blocks import PyramidPool, upsample_nearest
from masthead.training.networks.c2f import (
    Bottleneck,
    C2f,
    Conv,
    DilatedResidual,
    GhostConv,
    UnitFactory,
    build_neck_bottleneck,
)
from masthead.training.networks.deformable import DeformableConv
from masthead.training.networks.fusion import Concat, WeightedConcat, WeightedSum
from masthead.training.networks.hat import HybridAttention
from masthead.training.networks.head import CellPredictions, Head, decode_cells
from masthead.training.networks.slim_neck import GSConv, VoVGSCSP

FINE, MIDDLE, COARSE = 64, 128, 256
HEAD_WIDTH, BINS = 64, 16

FeatureMaps = tuple[Tensor, Tensor, Tensor]


class YoloOptions(BaseModel):
    """The switches of `masthead train --set`. The field names are stored in model metadata."""

    model_config = ConfigDict(extra="forbid")

    dcn: bool = False
    c2i: list[Annotated[int, Field(ge=1, le=4)]] = []  # neck C2f blocks, in execution order
    ghost: bool = False
    box_loss: BoxLoss = "ciou"
    dwr: bool = False
    bifpn: bool = False
    hat: bool = False
    hat_skip: bool = False
    backbone: Literal["yolov8", "mobilenetv3", "shufflenetv2"] = "yolov8"
    weighted_concat: bool = False  # the "BiFPN" of AFF-LightNet's Table 6
    slim_neck: bool = False

    @model_validator(mode="after")
    def check_conflicts(self) -> Self:
        """Reject a switch that has no effect, because another one replaces its layers."""
        if self.backbone != "yolov8" and (self.dcn or self.dwr or self.bifpn):
            raise ValueError("dcn, dwr and bifpn need backbone=yolov8")
        if self.bifpn and (self.weighted_concat or self.slim_neck):
            raise ValueError("weighted_concat and slim_neck need bifpn=false")
        if self.slim_neck and self.c2i:
            raise ValueError("slim_neck needs c2i=[]")
        if self.hat_skip and not self.hat:
            raise ValueError("hat_skip needs hat=true")
        return self


PAPER_OPTIONS = {
    "yolov8n": YoloOptions(),
    "aff-lightnet": YoloOptions(dcn=True, c2i=[1, 2, 3, 4], ghost=True, box_loss="siou"),
    "improved-yolov8": YoloOptions(dwr=True, bifpn=True, hat=True),
}


def _build_stage(channels: int, depth: int, unit: UnitFactory, *, dcn: bool) -> nn.Sequential:
    downsample = Conv(channels // 2, channels, 3, 2)
    if dcn:
        downsample[0] = DeformableConv(channels // 2, channels, 2)
    return nn.Sequential(downsample, C2f(channels, channels, unit, depth))


def _build_backbone(options: YoloOptions) -> Backbone:
    if options.backbone in BACKBONES:
        return BACKBONES[options.backbone]()
    build_stage = partial(_build_stage, dcn=options.dcn)
    unit = DilatedResidual if options.dwr else Bottleneck
    fine = nn.Sequential(
        Conv(3, 16, 3, 2), build_stage(32, 1, Bottleneck), build_stage(FINE, 2, unit)
    )
    middle, coarse = build_stage(MIDDLE, 2, unit), build_stage(COARSE, 1, unit)
    return Backbone(fine, middle, coarse, (FINE, MIDDLE, COARSE))


class PathAggregation(nn.Module):
    """YOLOv8's neck. `units` has a unit factory for each of its four C2f blocks.

    `widths` are those of the backbone's fine and middle maps.
    """

    def __init__(
        self, units: list[UnitFactory], widths: tuple[int, int], options: YoloOptions
    ) -> None:
        super().__init__()

        def build_block(index: int, channels_in: int, channels: int) -> nn.Module:
            if options.slim_neck:
                return VoVGSCSP(channels_in, channels)
            return C2f(channels_in, channels, units[index])

        self.down_middle = build_block(0, COARSE + widths[1], MIDDLE)
        self.fine = build_block(1, MIDDLE + widths[0], FINE)
        self.middle = build_block(2, FINE + MIDDLE, MIDDLE)
        self.coarse = build_block(3, MIDDLE + COARSE, COARSE)
        conv = GSConv if options.slim_neck else Conv
        self.halve_fine, self.halve_middle = conv(FINE, FINE, 3, 2), conv(MIDDLE, MIDDLE, 3, 2)
        self.joins = nn.ModuleList(
            WeightedConcat(2) if options.weighted_concat else Concat() for _ in units
        )

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> FeatureMaps:
        middle = self.down_middle(self.joins[0](upsample_nearest(coarse), middle))
        fine = self.fine(self.joins[1](upsample_nearest(middle), fine))
        middle = self.middle(self.joins[2](self.halve_fine(fine), middle))
        return fine, middle, self.coarse(self.joins[3](self.halve_middle(middle), coarse))


class BiFPN(nn.Module):
    """BiFPN, with the lights paper's direct links between the deepest and shallowest maps."""

    def __init__(self, units: list[UnitFactory]) -> None:
        super().__init__()
        widths = MIDDLE, FINE, MIDDLE, COARSE
        self.sums = nn.ModuleList(WeightedSum(count) for count in (2, 3, 3, 3))
        self.nodes = nn.ModuleList(C2f(n, n, unit) for n, unit in zip(widths, units, strict=True))
        self.narrow_coarse, self.narrow_middle = Conv(COARSE, MIDDLE), Conv(MIDDLE, FINE)
        self.halve_fine, self.halve_middle = Conv(FINE, MIDDLE, 3, 2), Conv(MIDDLE, COARSE, 3, 2)
        self.coarse_to_fine, self.fine_to_coarse = Conv(COARSE, FINE), Conv(FINE, COARSE)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> FeatureMaps:
        def apply_node(index: int, *inputs: Tensor) -> Tensor:
            return self.nodes[index](self.sums[index](*inputs))

        from_coarse = upsample_nearest(self.coarse_to_fine(coarse), 4)
        from_fine = self.fine_to_coarse(functional.max_pool2d(fine, 4))
        top_down = apply_node(0, middle, upsample_nearest(self.narrow_coarse(coarse)))
        fine = apply_node(1, fine, upsample_nearest(self.narrow_middle(top_down)), from_coarse)
        middle = apply_node(2, middle, top_down, self.halve_fine(fine))
        return fine, middle, apply_node(3, coarse, self.halve_middle(middle), from_fine)


class YoloNet(nn.Module):
    def __init__(self, type_count: int, options: YoloOptions) -> None:
        super().__init__()
        self.fine, self.middle, coarse, backbone_widths = _build_backbone(options)
        self.coarse = nn.Sequential(coarse, PyramidPool(backbone_widths[2], COARSE, nn.SiLU))
        iaff_bottleneck = partial(Bottleneck, use_iaff=True)
        units: list[UnitFactory] = [
            iaff_bottleneck if n in options.c2i else build_neck_bottleneck for n in (1, 2, 3, 4)
        ]
        self.neck = (
            BiFPN(units) if options.bifpn else PathAggregation(units, backbone_widths[:2], options)
        )
        conv = GhostConv if options.ghost else Conv

        def build_tower(channels: int) -> nn.Module:
            return nn.Sequential(conv(channels, HEAD_WIDTH, 3), conv(HEAD_WIDTH, HEAD_WIDTH, 3))

        widths = FINE, MIDDLE, COARSE
        self.attend = nn.ModuleList(
            HybridAttention(n, skip=options.hat_skip) if options.hat else nn.Identity()
            for n in widths
        )
        self.heads = nn.ModuleList(
            Head(HEAD_WIDTH, type_count, build_tower(n), build_tower(n), BINS) for n in widths
        )

    def forward(self, images: Tensor) -> CellPredictions:
        fine = self.fine((images.float() / 255).permute(0, 3, 1, 2))
        middle = self.middle(fine)
        fused = self.neck(fine, middle, self.coarse(middle))
        maps = [attend(x) for attend, x in zip(self.attend, fused, strict=True)]
        return decode_cells(self.heads, maps, (8, 16, 32))
