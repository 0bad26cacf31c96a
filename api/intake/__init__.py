"""Text that others wrote, on its way into the journal: whole files, and hand edits of views."""
