"""What a ticked task names, and what its work did to the tests."""
