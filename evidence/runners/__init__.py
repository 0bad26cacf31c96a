"""Reads test runners' output. To add one, write a `Runner` and name it in `registry.py`."""
