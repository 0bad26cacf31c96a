"""Plans that another tool owns. passdown follows them, and writes only its marks."""
