"""Plan files and the other files that people edit: formats, hand edits, `init` and `import`."""
