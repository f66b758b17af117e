"""A synthetic corpus with planted prosody, whose true information is known (docs/example.md)."""

from prosodykit.example.corpus import write_example

__all__ = ["write_example"]
