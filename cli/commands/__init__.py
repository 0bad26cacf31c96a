"""The commands, one module for each subject. `cli.main` says which is where."""
