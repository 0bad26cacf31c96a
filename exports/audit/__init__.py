"""The audit report: its data, and its forms for a terminal, a pull request and a browser."""
