"""Runs of methods over songs."""
