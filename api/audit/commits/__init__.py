"""What git history alone can tell."""
