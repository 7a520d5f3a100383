"""Frozen releases of a project."""
