"""The voyage recorder: writing, retention and replay of recordings."""
