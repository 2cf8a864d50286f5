"""Training data: caches, augmentation and simulated examples."""
