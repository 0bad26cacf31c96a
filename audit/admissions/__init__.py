"""Finds where the words that go with a pass admit that it was not earned."""
