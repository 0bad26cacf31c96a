"""`passdown blame`: which commit broke a feature."""
