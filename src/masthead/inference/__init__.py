"""Inference backends, and the shipped models with their metadata."""

from typing import Literal

# The pipeline stage that a model implements. "spots" is the light proposal network.
Job = Literal["hull", "distant", "verifier", "spots", "lights", "identifier"]
