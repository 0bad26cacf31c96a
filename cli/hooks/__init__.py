"""`passdown hook`: one small adapter for each vendor, over one shared core.

An adapter is a module with two functions: `read` turns the vendor's payload into a `Moment`, and
`write` turns the core's answer into the vendor's shape.

A tool call waits for its hook, so that path imports only `json`, `os` and a few small modules of
ours. `journal.py` has the rare steps that need the API.
"""
