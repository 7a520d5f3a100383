"""Importing, exporting and repairing annotations."""
