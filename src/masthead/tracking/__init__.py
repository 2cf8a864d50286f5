"""Camera tracks: association over time, flash detection, bearing drift and closest approach."""
