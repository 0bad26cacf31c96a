"""Taking a text out of everything that passdown holds."""
