"""Reviews and their comments."""
