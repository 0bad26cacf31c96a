"""`passdown run`: the unattended loop."""
