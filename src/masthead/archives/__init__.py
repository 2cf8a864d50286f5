"""Scans an archive of videos into the event log, on local processes or a Ray cluster."""
