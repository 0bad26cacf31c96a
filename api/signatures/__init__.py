"""Who said so: SSH signatures on a person's acts and on packets."""
