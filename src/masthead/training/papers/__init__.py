"""Reproduces the two papers' tables that need training."""
