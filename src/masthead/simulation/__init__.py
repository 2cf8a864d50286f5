"""Synthetic night scenes, drawings of lights and voyages, with their ground truth."""
