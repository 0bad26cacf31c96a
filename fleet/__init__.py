"""`passdown run`: agents work one session after another, unattended."""
