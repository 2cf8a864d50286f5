"""Labelled detection datasets: formats, classes and provenance."""
