"""What the user writes: a base model and an ordered list of attachments, as plain typed data."""

from regalia.definition.attachments import (
    Attachment,
    ChainAttachment,
    ClothAttachment,
    FaceAttachment,
    JointAttachment,
    LozengeAttachment,
    MaterialOverride,
    RowAttachment,
    SkinAttachment,
)
from regalia.definition.character import Definition, Thresholds
from regalia.definition.fabric import Fabric
from regalia.definition.kinds import Ramp
from regalia.definition.licence import Licence
from regalia.definition.motion import Pendulum, Projection, Spring
from regalia.definition.paint import Stroke
from regalia.definition.selection import Box, Selection
from regalia.definition.source import Location, Source

__all__ = [
    "Attachment",
    "Box",
    "ChainAttachment",
    "ClothAttachment",
    "Definition",
    "Fabric",
    "FaceAttachment",
    "JointAttachment",
    "Licence",
    "Location",
    "LozengeAttachment",
    "MaterialOverride",
    "Pendulum",
    "Projection",
    "Ramp",
    "RowAttachment",
    "Selection",
    "SkinAttachment",
    "Source",
    "Spring",
    "Stroke",
    "Thresholds",
]
