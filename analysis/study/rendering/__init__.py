"""Scores and reports as tables and plots, and those as text, HTML, LaTeX and CSV. Nothing here computes a score."""
