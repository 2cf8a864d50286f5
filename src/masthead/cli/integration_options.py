"""The options that connect `watch` to other systems: Signal K, MQTT and webhooks."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from masthead.lookout import Lookout

SignalK = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Own ship and AIS from http://HOST:3000; alarms back to it."),
]
# The environment variables keep a password out of the command line, which other users can read.
Mqtt = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="MASTHEAD_MQTT", help="Publish events to mqtt://HOST:PORT/TOPIC."
    ),
]
Webhooks = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL", envvar="MASTHEAD_WEBHOOK", help="Post each event here, as JSON; repeatable."
    ),
]


def apply_options(
    lookout: Lookout,
    signalk: str | None,
    mqtt: str | None,
    webhooks: list[str],
    *,
    has_live_inputs: bool,
) -> None:
    """Change the settings of `lookout`. `has_live_inputs` is false for a file or an NMEA log.

    Raise ValueError if the options conflict, or if a URL in them or in the settings is malformed.
    """
    if signalk is not None:
        if not has_live_inputs:
            raise ValueError("--signalk needs a live camera, and no NMEA log")
        lookout.change(signalk={"url": signalk})
    settings = lookout.settings
    if settings.signalk.url is not None and has_live_inputs:
        from masthead.integrations.signalk.client import parse_signalk_settings

        parse_signalk_settings(settings.signalk)
    for url in filter(None, (mqtt, settings.mqtt.url)):
        from masthead.integrations.mqtt import parse_mqtt_url

        parse_mqtt_url(url)
    for url in (*webhooks, *settings.webhooks.urls):
        from masthead.integrations.webhook import parse_webhook_url

        parse_webhook_url(url)
