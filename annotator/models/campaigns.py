"""Campaigns and their participants."""
