"""Estimates a camera's lens, mounting and delay from its video and own ship's NMEA sentences."""
