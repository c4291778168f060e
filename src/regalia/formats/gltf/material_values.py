"""The values of Khronos's material extensions, checked so that they are valid when they are written again."""

import math
from typing import Any

from regalia.formats.json_text import Entry
from regalia.model import Texture

SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"

_FRACTION, _POSITIVE = (0.0, 1.0), (0.0, math.inf)
#: The range of each number, or of each part of a colour. Any other whose key ends in "Factor" is a fraction.
_RANGES = {
    "anisotropyRotation": (-math.inf, math.inf),
    "anisotropyStrength": _FRACTION,
    "attenuationColor": _FRACTION,
    "attenuationDistance": (1e-30, math.inf),
    "dispersion": _POSITIVE,
    "emissiveStrength": _POSITIVE,
    "ior": (1.0, math.inf),
    "iridescenceIor": (1.0, math.inf),
    "iridescenceThicknessMaximum": _POSITIVE,
    "iridescenceThicknessMinimum": _POSITIVE,
    "specularColorFactor": _POSITIVE,
    "thicknessFactor": _POSITIVE,
}


def checked_value(extension: str, entry: Entry, key: str, item: Any) -> Any:
    """A value within its range. `item` has its texture, if it is one. Keys that are not known pass as they are."""
    if key.endswith("Texture") and not isinstance(item, Texture):
        raise entry.invalid(key, "an object")
    if key not in _RANGES and not key.endswith("Factor"):
        return item
    is_color = key.endswith(("Color", "ColorFactor")) or (
        extension == SPECULAR_GLOSSINESS and key != "glossinessFactor"
    )
    given = entry.numbers(key, [0] * (3 + (key == "diffuseFactor"))) if is_color else (entry.number(key, 0),)
    if key == "ior" and given == (0,):  # It stands for an infinite one.
        return 0.0
    low, high = _RANGES.get(key, _FRACTION)
    kept = tuple(min(max(part, low), high) for part in given)
    entry.document.repaired[f"values of {key} outside their range"] += kept != given
    return list(kept) if is_color else kept[0]


def as_metallic_roughness(values: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Material` that come nearest to specular and glossiness, for all that does not read those."""
    return {
        "color": tuple(values.get("diffuseFactor", (1, 1, 1, 1))),
        "color_texture": values.get("diffuseTexture"),
        "metallic": 0.0,
        # Where a texture has the glossiness, the factor is mostly 1, and says nothing of the surface.
        "roughness": 0.5 if "specularGlossinessTexture" in values else 1 - values.get("glossinessFactor", 1),
    }
