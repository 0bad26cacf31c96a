"""The SQLite log, journal files, git and the hub."""
