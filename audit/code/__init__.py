"""What a ticked task names, and what the code holds of it."""
