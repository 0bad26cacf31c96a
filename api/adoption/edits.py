"""Adopts hand edits of the views."""

from passdown.api.recorder import Recorder
from passdown.api.views import Contents


def adopt(recorder: Recorder, strange: Contents) -> None:
    """`strange` holds the views that are not as passdown last wrote or examined them."""
