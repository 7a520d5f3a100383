"""Scores between revisions."""
