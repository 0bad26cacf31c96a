"""git, processes, the disk, the clock and the config file."""
