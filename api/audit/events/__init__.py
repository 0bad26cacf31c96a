"""What the journal adds: sessions, their evidence, and the commits that carry them."""
