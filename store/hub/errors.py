"""How a hub fails. No message holds its password."""

from passdown.store.model.errors import EnvironmentFailed


class HubFailed(EnvironmentFailed):
    """The hub cannot be reached, or cannot be used."""


class HubReadOnly(HubFailed):
    """We may read the hub, and not write to it."""
