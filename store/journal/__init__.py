"""The journal: a SQLite log, the files that git carries, and the state that they give."""
