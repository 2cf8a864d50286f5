"""Evaluation for the lights paper's tables."""
