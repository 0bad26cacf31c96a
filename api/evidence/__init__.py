"""What a pass is judged by, beyond an exit status: the changes made for it, and attachments."""
