"""`passdown hook`: what passdown does at each moment that a `Vendor` reports.

A tool call waits for its hook, so that path imports only `json`, `os` and a few small modules of
ours. `journal.py` has the rare steps that need the API.
"""
