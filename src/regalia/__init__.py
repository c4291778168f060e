"""Dress a 3D character from parts, make its hair, straps and capes swing and collide, and bake it to glTF.

    knight = regalia.load("knight.toml")
    regalia.write(regalia.bake(knight), "knight.glb")

Everything is in glTF's terms: right-handed, +Y up, metres, seconds, and quaternions as x, y, z, w.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regalia.definition import (
        ChainAttachment,
        ClothAttachment,
        Definition,
        FaceAttachment,
        JointAttachment,
        LozengeAttachment,
        MaterialOverride,
        Pendulum,
        Projection,
        Ramp,
        RowAttachment,
        SkinAttachment,
        Spring,
        Thresholds,
    )
    from regalia.errors import RegaliaError, RegaliaWarning
    from regalia.model import Material, Model
    from regalia.pipeline.bake import bake
    from regalia.pipeline.change_socket import change_socket
    from regalia.pipeline.check import Report, check
    from regalia.pipeline.init import init
    from regalia.pipeline.load import load
    from regalia.pipeline.read import read, read_definition
    from regalia.pipeline.render import render
    from regalia.pipeline.write import write
    from regalia.runtime.character import Character
    from regalia.runtime.instance import Instance

__all__ = [
    "ChainAttachment",
    "Character",
    "ClothAttachment",
    "Definition",
    "FaceAttachment",
    "Instance",
    "JointAttachment",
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
    "SkinAttachment",
    "Spring",
    "Thresholds",
    "bake",
    "change_socket",
    "check",
    "init",
    "load",
    "read",
    "read_definition",
    "render",
    "write",
]

# A name is imported when it is first used, so that `regalia --help` loads neither NumPy nor Numba.
# Those that are not listed here are in `definition`.
_MODULES = {
    "Character": "runtime.character",
    "Instance": "runtime.instance",
    "Material": "model",
    "Model": "model",
    "RegaliaError": "errors",
    "RegaliaWarning": "errors",
    "Report": "pipeline.check",
    "bake": "pipeline.bake",
    "change_socket": "pipeline.change_socket",
    "check": "pipeline.check",
    "init": "pipeline.init",
    "load": "pipeline.load",
    "read": "pipeline.read",
    "read_definition": "pipeline.read",
    "render": "pipeline.render",
    "write": "pipeline.write",
}


def __getattr__(name: str) -> Any:
    if name == "geometry":
        return importlib.import_module("regalia.geometry")
    if name not in __all__:
        raise AttributeError(f"module 'regalia' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"regalia.{_MODULES.get(name, 'definition')}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
