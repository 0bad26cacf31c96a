"""What a project knows of its agents' chats: the user's task, the to-do list and the tokens."""
