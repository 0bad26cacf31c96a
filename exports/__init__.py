"""File formats, out and in. Data becomes text and text becomes data, with no I/O."""
