"""The HTTP routes. Their paths, parameters and bodies are a released interface."""

import asyncio
import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from masthead.classification.identifier import MAX_LIGHTS
from masthead.colregs import Status, variants
from masthead.config.settings import Settings
from masthead.console.broadcaster import Broadcaster, PublishedFrame
from masthead.console.comparison import LENGTHS_M, format_variant
from masthead.console.history import create_history_router
from masthead.console.image_analysis import AnalysisResult, analyze_board, analyze_image
from masthead.console.images import encode_jpeg
from masthead.console.light_board import LightBoard
from masthead.console.settings_service import RequestBody, SettingsPatch, SettingsService
from masthead.console.sockets import create_socket_router
from masthead.console.uploads import MAX_UPLOAD_MB, MAX_UPLOAD_MEGAPIXELS, receive_upload
from masthead.console.validation import describe_problem
from masthead.errors import InputError
from masthead.lookout import Lookout
from masthead.outputs.diagrams import LIGHT_COLORS, draw_diagram
from masthead.outputs.formatting import format_status
from masthead.report import Report
from masthead.sources.images import read_image

_DESCRIPTION = (
    "Reports, alarms and settings of a running watch. The WebSocket `/api/reports` sends each"
    " new `Report` as a text message."
)
_MAX_JSON_BYTES = 2**20
_BINARY_SCHEMA = {"schema": {"type": "string", "format": "binary"}}


class Acknowledgement(RequestBody):
    """Selects alarms by `alarm` id, or by `contact` id (0 for faults). `{}` selects all."""

    contact: int | None = None
    alarm: int | None = None


def create_app(
    lookout: Lookout,
    broadcaster: Broadcaster,
    settings_path: Path | None,
    log_path: Path | None = None,
) -> FastAPI:
    """Return the ASGI app, without authentication. Changes are saved to `settings_path`."""
    app = FastAPI(
        title="Masthead",
        version="1",
        description=_DESCRIPTION,
        openapi_url="/api/openapi.json",
        # These two pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _handle_validation_error},
    )
    settings_service = SettingsService(lookout, settings_path)
    for router in (
        _create_watch_router(lookout, broadcaster, settings_service),
        _create_image_router(lookout),
        _create_lights_router(lookout),
        create_history_router(log_path),
        create_socket_router(broadcaster, settings_service, has_history=log_path is not None),
    ):
        app.include_router(router, prefix="/api")
    # Windows may register another MIME type, with which browsers refuse to load modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


async def _handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    """Respond with `detail`, which names the key, and `message`, which the page displays."""
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"][1:])) or problem["loc"][0]
    message = describe_problem(problem)
    detail = f"{key}: {message or problem['msg']}"
    return JSONResponse({"detail": detail, "message": message or "That value cannot be used."}, 422)


def _create_watch_router(
    lookout: Lookout, broadcaster: Broadcaster, settings_service: SettingsService
) -> APIRouter:
    router = APIRouter(tags=["watch"], max_body_size=_MAX_JSON_BYTES)

    def require_latest_frame() -> PublishedFrame:
        if broadcaster.latest is None:
            raise HTTPException(404, "No frame has been seen.")
        return broadcaster.latest

    @router.get("/report", response_model=Report)
    def get_report() -> Response:
        """Return the latest report. The `Age` header gives its age in whole seconds."""
        latest = require_latest_frame()
        headers = {"age": str(int(latest.age_s))}
        return Response(latest.report.to_json(), 200, headers, "application/json")

    @router.get("/frame.jpg", response_class=Response)
    def get_frame(camera: str | None = None) -> Response:
        """Return the latest frame of any camera or of `camera`, whole and without annotations."""
        frame = require_latest_frame() if camera is None else broadcaster.get_camera_frame(camera)
        if frame is None:
            raise HTTPException(404, "That camera has given no frame.")
        return Response(encode_jpeg(frame.image), media_type="image/jpeg")

    @router.post("/acknowledge")
    def acknowledge_alarms(selection: Acknowledgement) -> dict[str, int]:
        """Silence the selected alarms until they escalate, and return how many were sounding."""
        count = lookout.acknowledge(selection.contact, alarm=selection.alarm)
        broadcaster.notify_subscribers()
        return {"acknowledged": count}

    @router.get("/settings")
    def get_settings() -> dict[str, Any]:
        """Return own ship's settings, masks, zones and lines, the file, and any save error."""
        return settings_service.serialize_settings()

    @router.patch("/settings")
    def patch_settings(patch: SettingsPatch) -> dict[str, Any]:
        """Apply changes from the next frame, and save them to the `--config` file, if any."""
        try:
            settings_service.apply_patch(patch)
        except ValueError as error:
            raise HTTPException(422, str(error)) from error
        broadcaster.notify_subscribers()
        return settings_service.serialize_settings()

    return router


def _create_image_router(lookout: Lookout) -> APIRouter:
    router = APIRouter(tags=["images"])
    analysis_lock = asyncio.Lock()  # concurrent uploads would starve the camera pipeline of CPU

    @router.post(
        "/look",
        description=f"The body is one image, of up to {MAX_UPLOAD_MB} MB and"
        f" {MAX_UPLOAD_MEGAPIXELS} megapixels. It is analyzed without the camera's settings,"
        " and is not stored.",
        openapi_extra={"requestBody": {"required": True, "content": {"image/*": _BINARY_SCHEMA}}},
    )
    async def analyze_upload(
        request: Request,
        own: Status | None = None,
        fov: Annotated[float | None, Query(gt=0, lt=180)] = None,
        name: Annotated[str, Query(description="The file name, used to refuse raw files.")] = "",
    ) -> AnalysisResult:
        settings = Settings().with_changes(own={"status": own}, camera={"fov_deg": fov})
        async with receive_upload(request, name) as path, analysis_lock:
            try:
                image = await asyncio.to_thread(read_image, path, MAX_UPLOAD_MEGAPIXELS)
            except InputError as error:
                raise HTTPException(422, error.cause) from error
            return await asyncio.to_thread(analyze_image, lookout, image, settings)

    return router


def _create_lights_router(lookout: Lookout) -> APIRouter:
    router = APIRouter(tags=["lights"], max_body_size=_MAX_JSON_BYTES)

    @router.post("/board")
    def classify_lights(board: LightBoard) -> AnalysisResult:
        """Return the vessels that could show these lights."""
        return analyze_board(lookout, board)

    @router.get("/catalogue")
    def get_catalogue() -> dict[str, Any]:
        """Return each status with its variant names at each length, and the input limits."""
        statuses = {
            status: {
                "name": format_status(status).capitalize(),
                "variants": {
                    length_m: [format_variant(vessel) for vessel in variants(status, length_m)]
                    for length_m in LENGTHS_M.values()
                },
            }
            for status in Status
        }
        return {
            "statuses": statuses,
            "lengths_m": LENGTHS_M,
            "inks": LIGHT_COLORS,
            "upload_mb": MAX_UPLOAD_MB,
            "max_lights": MAX_LIGHTS,
        }

    @router.get("/lights/{status}.svg", response_class=Response)
    def get_diagram(
        status: Status,
        aspect_deg: Annotated[float, Query(ge=-180, le=180)] = 0,
        length_m: Annotated[float, Query(ge=3, le=400)] = 30,
        variant: Annotated[int, Query(ge=0)] = 0,
        hull: Annotated[bool, Query(description="False draws only the lights.")] = True,
    ) -> Response:
        """Return a diagram of a catalogue vessel's lights, as seen from `aspect_deg`."""
        vessels = variants(status, length_m)
        if variant >= len(vessels):
            raise HTTPException(404, f"variant must be from 0 to {len(vessels) - 1}")
        svg = draw_diagram(vessels[variant], aspect_deg, with_hull=hull)
        return Response(svg, 200, {"cache-control": "private, max-age=3600"}, "image/svg+xml")

    return router
