"""Scores, agreement reports and uploaded algorithm output."""
