"""A definition and its models, put together as a `Rig`. Nothing here opens a file."""

from regalia.assembly.assemble import assemble
from regalia.assembly.rig import Reader, Rig

__all__ = ["Reader", "Rig", "assemble"]
