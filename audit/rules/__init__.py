"""The kinds of finding. To add one, write an `AuditRule` and name it in `registry.py`."""
