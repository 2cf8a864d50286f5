"""Connections to other systems: MQTT brokers, webhooks and Signal K servers."""
