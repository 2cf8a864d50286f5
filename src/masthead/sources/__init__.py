"""Timestamped frames from images, directories, video files and cameras."""
