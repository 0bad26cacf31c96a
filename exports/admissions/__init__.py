"""What the words that go with a pass admit or claim, in English and Chinese."""
