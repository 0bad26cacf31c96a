"""Every runner that passdown can read."""

from passdown.exports.runners.cargo import CARGO
from passdown.exports.runners.go import GO
from passdown.exports.runners.jest import JEST
from passdown.exports.runners.junit import JUNIT
from passdown.exports.runners.mocha import MOCHA
from passdown.exports.runners.node import NODE
from passdown.exports.runners.playwright import PLAYWRIGHT
from passdown.exports.runners.pytest import PYTEST
from passdown.exports.runners.tap import TAP
from passdown.exports.runners.unittest import UNITTEST
from passdown.exports.runners.vitest import VITEST

RUNNERS = (PYTEST, UNITTEST, JEST, VITEST, NODE, MOCHA, PLAYWRIGHT, GO, CARGO, TAP, JUNIT)
