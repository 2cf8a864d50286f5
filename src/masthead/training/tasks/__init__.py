"""One training task for each network."""
