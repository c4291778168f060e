"""Materials that are the same in all but identity, as when each part of an outfit brings its own copy."""

import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any

from regalia.model import Image, Material, Model, edit


def with_shared_materials(model: Model) -> Model:
    """Names count, since engines find a material by its name."""
    firsts: dict[Hashable, Material] = {}
    return edit.with_materials(model, lambda material: firsts.setdefault(content_of(material), material))


def content_of(value: Any) -> Hashable:
    """What can be compared and hashed in place of a material, a texture or some JSON."""
    if isinstance(value, Image):
        return value.data
    if dataclasses.is_dataclass(value):
        return content_of(vars(value))
    if isinstance(value, Mapping):
        return frozenset((key, content_of(item)) for key, item in value.items())
    return tuple(map(content_of, value)) if isinstance(value, list | tuple) else value
