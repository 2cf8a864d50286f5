"""The WebSocket routes. No unbounded queue builds up for a slow client."""

import asyncio
import json
import time
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from masthead.console.broadcaster import Broadcaster
from masthead.console.settings_service import SettingsService
from masthead.console.view_state import ViewRequest, ViewStateBuilder

# The minimum interval between two view states with images and without, and the maximum.
IMAGE_INTERVAL_S, TEXT_INTERVAL_S, HEARTBEAT_INTERVAL_S = 0.125, 0.4, 0.5


def create_socket_router(
    broadcaster: Broadcaster, settings_service: SettingsService, *, has_history: bool
) -> APIRouter:
    router = APIRouter()

    @router.websocket("/reports")
    async def stream_reports(socket: WebSocket) -> None:
        await socket.accept()
        send_task = asyncio.create_task(_send_reports(socket, broadcaster))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            send_task.cancel()

    @router.websocket("/screen")
    async def serve_view_states(socket: WebSocket) -> None:
        """Send one view state for each request. The page requests one after drawing the last."""
        await socket.accept()
        builder, sent_s = ViewStateBuilder(broadcaster, settings_service), 0.0

        def serialize_state(request: ViewRequest) -> str:
            return json.dumps(
                vars(builder.build_state(request)) | {"has_history": has_history}, default=vars
            )

        with (
            broadcaster.subscribe_to_changes() as changed,
            suppress(WebSocketDisconnect, ValidationError, KeyError),
        ):
            while True:
                request = ViewRequest.model_validate_json(await socket.receive_text())
                interval_s = IMAGE_INTERVAL_S if request.width_px else TEXT_INTERVAL_S
                await asyncio.sleep(sent_s + interval_s - time.monotonic())
                latest = broadcaster.latest
                if latest and max(latest.interval_s, latest.age_s) < IMAGE_INTERVAL_S:
                    changed.clear()  # a newer frame is imminent, so wait for it
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), HEARTBEAT_INTERVAL_S)
                changed.clear()
                sent_s = time.monotonic()
                await socket.send_text(await asyncio.to_thread(serialize_state, request))

    return router


async def _send_reports(socket: WebSocket, broadcaster: Broadcaster) -> None:
    """Send the latest report and then each new one, until `socket` disconnects."""
    last_sent = broadcaster.latest.sequence_number - 1 if broadcaster.latest else 0
    with broadcaster.subscribe_to_changes() as changed, suppress(WebSocketDisconnect):
        while await changed.wait():
            changed.clear()
            for sequence_number, report in broadcaster.list_reports_after(last_sent):
                await socket.send_text(report.to_json())
                last_sent = sequence_number
