"""`passdown import`."""
