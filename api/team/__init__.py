"""Many workers: the hub, partial results and the watchdog."""
