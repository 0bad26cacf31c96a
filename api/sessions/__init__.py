"""Which session a command belongs to, and how sessions open and close."""
