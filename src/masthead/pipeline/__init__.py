"""The path from a source's frames to reports: analysis, the session, sensors and runners."""
