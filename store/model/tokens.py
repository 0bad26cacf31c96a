"""What a model was sent and what it wrote. The parts are kept apart, since their prices differ."""

from msgspec import Struct


class Tokens(Struct, frozen=True):
    input: int  # Without the cache.
    cache_read: int
    cache_write: int
    output: int  # With the reasoning.
    total: int

    @classmethod
    def of(cls, input: int = 0, read: int = 0, write: int = 0, output: int = 0) -> "Tokens":
        return cls(input, read, write, output, input + read + write + output)

    @property
    def parts(self) -> tuple[int, int, int, int]:
        return self.input, self.cache_read, self.cache_write, self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens.of(*(a + b for a, b in zip(self.parts, other.parts, strict=True)))

    def __sub__(self, other: "Tokens") -> "Tokens":
        return Tokens.of(*(max(0, a - b) for a, b in zip(self.parts, other.parts, strict=True)))
