"""The base of the method groups that make up `Project`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passdown.api.workspace import Workspace


class Subject:
    """One subject's methods.

    Each method imports its use case when it is called, so that `note` never pays for `audit`.
    """

    _workspace: Workspace
