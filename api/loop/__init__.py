"""The session loop."""
