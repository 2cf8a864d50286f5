"""Report outputs: tables, annotated images and video, diagrams and alarm notification."""
