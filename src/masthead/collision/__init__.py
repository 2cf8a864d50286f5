"""Collision risk, encounters and advice."""
