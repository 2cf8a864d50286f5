"""Association of camera tracks with AIS and radar tracks."""
