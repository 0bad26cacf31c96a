"""`passdown resume`: a briefing from what an agent tool left on disk, with nothing set up."""
