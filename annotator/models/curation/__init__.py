"""Review, consensus, releases, search and the trash."""
