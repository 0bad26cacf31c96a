"""What each session claimed, and whether it is true."""
