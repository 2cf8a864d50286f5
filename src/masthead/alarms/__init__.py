"""Alarm state, acknowledgement and events."""
