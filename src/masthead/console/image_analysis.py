"""Analysis of an uploaded image or a light board, independent of the camera and its settings."""

from dataclasses import dataclass

from masthead.arrays import ImageArray
from masthead.config.settings import Settings
from masthead.console.cards import Card, build_cards
from masthead.console.images import Inset, create_inset, downscale_image, is_night, to_data_url
from masthead.console.light_board import LightBoard, classify_board
from masthead.console.view_state import BearingScale, compute_bearing_scale
from masthead.detection.pyramid import Pyramid
from masthead.lookout import Lookout
from masthead.report import Report

_PREVIEW_WIDTH_PX = 1600
_MAX_INSETS = 30


@dataclass
class AnalysisResult:
    """The response of `/api/look` and `/api/board`. A board has only `report` and `cards`."""

    report: Report
    cards: list[Card]
    picture: str | None = None  # a data URL
    insets: list[Inset] | None = None
    scale: BearingScale | None = None
    dark: bool | None = None


def analyze_image(lookout: Lookout, image: ImageArray, settings: Settings) -> AnalysisResult:
    """Return the report on `image` under `settings`, with a preview and magnified contacts."""
    report = lookout.with_settings(settings).look(image)
    pyramid = Pyramid(image)
    insets = (create_inset(image, report, contact) for contact in report.contacts[:_MAX_INSETS])
    return AnalysisResult(
        report,
        build_cards(report),
        to_data_url(downscale_image(pyramid, _PREVIEW_WIDTH_PX)),
        [inset for inset in insets if inset],
        compute_bearing_scale(settings, report),
        is_night(pyramid),
    )


def analyze_board(lookout: Lookout, board: LightBoard) -> AnalysisResult:
    """Return the report on `board`, with its cards."""
    report = classify_board(lookout, board)
    return AnalysisResult(report, build_cards(report))
