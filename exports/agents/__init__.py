"""What passdown writes for agent tools: their settings, their rules and their prompts."""
