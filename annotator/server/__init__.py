"""Running an installation: the web server, its workers, the database schema and file storage."""
