"""Events, state and rules. Nothing here touches a clock, a file or git."""
