"""The default hull network: MobileNetV4-Conv-S, an additive neck and a one-layer head."""

from torch import Tensor, nn

from masthead.training.networks.blocks import ConvNorm, PyramidPool, upsample_nearest
from masthead.training.networks.head import CellPredictions, Head, decode_cells
from masthead.training.networks.mobilenet import CHANNELS, MobileNet

WIDTHS = (32, 64, 128)


class HullNet(nn.Module):
    def __init__(self, type_count: int, *, slim: bool = False) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.backbone = MobileNet(slim=slim)
        self.lateral = nn.ModuleList(
            [
                ConvNorm(CHANNELS[0], fine),
                ConvNorm(CHANNELS[1], middle),
                PyramidPool(CHANNELS[2], coarse),
            ]
        )
        self.narrow = nn.ModuleList([ConvNorm(middle, fine), ConvNorm(coarse, middle)])
        self.blend = ConvNorm(middle, middle, 3)
        self.rise = ConvNorm(middle, coarse, 3, 2)
        self.heads = nn.ModuleList(Head(n, type_count, ConvNorm(n, n, 3)) for n in WIDTHS)

    def forward(self, images: Tensor) -> CellPredictions:
        """Return the predictions for `images`: NHWC, RGB, from 0 to 255."""
        return self.predict_cells(self.compute_feature_maps(images))

    def predict_cells(self, maps: list[Tensor]) -> CellPredictions:
        return decode_cells(self.heads, maps, (8, 16, 32))

    def compute_feature_maps(self, images: Tensor) -> list[Tensor]:
        """Return the neck's outputs at strides 8, 16 and 32."""
        fine, middle, coarse = (
            lateral(x) for lateral, x in zip(self.lateral, self.backbone(images), strict=True)
        )
        middle = self.blend(middle + upsample_nearest(self.narrow[1](coarse)))
        fine = fine + upsample_nearest(self.narrow[0](middle))
        return [fine, middle, coarse + self.rise(middle)]
