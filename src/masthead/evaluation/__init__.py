"""Metrics for reports against ground truth. Nothing here imports torch."""
