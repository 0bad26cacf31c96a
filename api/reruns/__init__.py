"""Running a recorded check again."""
