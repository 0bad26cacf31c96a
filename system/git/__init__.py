"""The only code that knows git's arguments."""
