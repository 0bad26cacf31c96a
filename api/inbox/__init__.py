"""For the person in charge: what waits, the verdicts on it, and the morning's report."""
