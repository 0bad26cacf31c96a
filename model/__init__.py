"""The events, commands and state, in a file for each subject. Nothing here does any I/O."""
