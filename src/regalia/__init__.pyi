# The public names. `lazy_loader` reads the imports below, and so do type checkers.

from . import geometry as geometry
from .checking.report import Report
from .definition import (
    Box,
    ChainAttachment,
    ClothAttachment,
    Definition,
    Fabric,
    FaceAttachment,
    JointAttachment,
    Licence,
    LozengeAttachment,
    MaterialOverride,
    Pendulum,
    Projection,
    Ramp,
    RowAttachment,
    Selection,
    SkinAttachment,
    Spring,
    Stroke,
    Thresholds,
)
from .errors import RegaliaError, RegaliaWarning
from .model import Material, Model
from .pipeline.bake import bake
from .pipeline.change_socket import change_socket
from .pipeline.check import check
from .pipeline.export import export
from .pipeline.init import init
from .pipeline.load import load
from .pipeline.optimize import optimize
from .pipeline.read import read, read_definition
from .pipeline.render import render
from .pipeline.write import write
from .runtime.character import Character
from .runtime.instance import Instance

__all__ = [
    "Box",
    "ChainAttachment",
    "Character",
    "ClothAttachment",
    "Definition",
    "Fabric",
    "FaceAttachment",
    "Instance",
    "JointAttachment",
    "Licence",
    "LozengeAttachment",
    "Material",
    "MaterialOverride",
    "Model",
    "Pendulum",
    "Projection",
    "Ramp",
    "RegaliaError",
    "RegaliaWarning",
    "Report",
    "RowAttachment",
    "Selection",
    "SkinAttachment",
    "Spring",
    "Stroke",
    "Thresholds",
    "bake",
    "change_socket",
    "check",
    "export",
    "init",
    "load",
    "optimize",
    "read",
    "read_definition",
    "render",
    "write",
]
