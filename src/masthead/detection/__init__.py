"""Detectors for hulls, distant craft, lights and the horizon."""
