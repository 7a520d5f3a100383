"""Imported files and bulk repairs."""
