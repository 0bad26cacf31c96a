"""Plan formats. To add one, write a `PlanFormat` and name it in `registry.py`."""
