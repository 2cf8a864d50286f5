"""A Signal K client: own ship and targets in, notifications and camera targets out."""
