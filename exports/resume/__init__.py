"""`passdown resume`: a conversation as its transcript tells it, and the briefing made of that."""
