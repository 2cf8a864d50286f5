"""Typed settings, and reading and writing their TOML file."""
