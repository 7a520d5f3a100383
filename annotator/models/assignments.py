"""Leases on a song's slots."""
