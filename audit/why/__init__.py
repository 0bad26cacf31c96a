"""`passdown why`: from a line of code to the work that brought it."""
