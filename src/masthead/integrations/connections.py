"""Opens the integrations for the length of one watch."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from masthead.errors import InputError
from masthead.integrations.event_sink import EventSink, EventTransport
from masthead.integrations.mqtt import MqttTransport
from masthead.integrations.webhook import WebhookTransport

_log = logging.getLogger(__name__)


@contextmanager
def open_event_sinks(
    mqtt_url: str | None,
    discovery_prefix: str,
    webhook_urls: Sequence[str],
    on_error: Callable[[InputError], object],
) -> Iterator[list[EventSink]]:
    """Yield a sink for each URL. On exit, deliver the events that are still queued.

    Dropped events are reported to `on_error` if the block ends normally, and otherwise logged.
    """
    transports: list[EventTransport] = [WebhookTransport(url) for url in webhook_urls]
    if mqtt_url:
        transports.append(MqttTransport(mqtt_url, discovery_prefix))
    sinks: list[EventSink] = []
    report_error: Callable[[InputError], object] = _log.warning
    try:
        with ExitStack() as stack:
            sinks += [stack.enter_context(closing(EventSink(item))) for item in transports]
            yield sinks
        report_error = on_error
    finally:
        for sink in sinks:
            if sink.dropped_count:
                report_error(InputError(sink.name, f"events not delivered: {sink.dropped_count}"))
