"""Cuboid models: components, cuboids, sheets and keyframes, written in TOML."""

from regalia.formats.cuboids.reader import read_cuboids

__all__ = ["read_cuboids"]
