"""A program written against a release keeps working."""

import typing
from pathlib import Path

import pytest

from passdown import api
from passdown.model.catalog import TYPES
from tests.api.surface import methods, surface


def test_nothing_that_was_released_has_gone():
    released = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert len(released) > 1000
    assert sorted(set(released) - set(surface(TYPES))) == []


@pytest.mark.parametrize(("name", "method"), list(methods()))
def test_every_result_type_is_exported(name, method):
    def classes(hint):
        yield from (kind for inner in typing.get_args(hint) for kind in classes(inner))
        if isinstance(hint, type) and hint.__module__.startswith("passdown."):
            yield hint

    from passdown.api import events

    for kind in classes(typing.get_type_hints(method)["return"]):
        assert kind in (getattr(api, kind.__name__, None), getattr(events, kind.__name__, None))
