"""The files of plans that another tool owns: watched, copied, and marked."""
