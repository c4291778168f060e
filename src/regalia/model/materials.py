"""Materials, textures and images: glTF's metallic-roughness model."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from regalia.definition.kinds import Choice, Color, Flag, Number, Vector
from regalia.definition.source import Location

_FRACTION = Number(0, 1)
_KINDS = {
    "metallic": _FRACTION,
    "roughness": _FRACTION,
    "emissive": Vector((3,), _FRACTION),
    "alpha_mode": Choice(("OPAQUE", "MASK", "BLEND")),
    "alpha_cutoff": Number(0, 3e38),
    "double_sided": Flag(),
}


@dataclass(frozen=True, eq=False)
class Image:
    """An encoded picture, kept byte for byte."""

    data: bytes = field(repr=False)
    mime_type: str
    name: str = ""


@dataclass(frozen=True, eq=False)
class Texture:
    """An image as one material uses it."""

    image: Image
    uv_set: int = 0
    #: glTF's filter and wrap codes, under their glTF keys.
    sampler: Mapping[str, Any] = field(default_factory=dict)
    #: The other keys of glTF's texture reference: `scale`, `strength`, `extensions` and `extras`.
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def transform(self) -> Mapping[str, Any]:
        """The keys of KHR_texture_transform: `offset`, `rotation`, `scale` and `texCoord`."""
        transform: Mapping[str, Any] = self.options.get("extensions", {}).get("KHR_texture_transform", {})
        return transform

    @property
    def effective_uv_set(self) -> int:
        return int(self.transform.get("texCoord", self.uv_set))


@dataclass(frozen=True, eq=False)
class Material:
    """How a surface looks. Colours are linear; `color` may also be given without alpha, or as an sRGB "#rrggbb"."""

    name: str = ""
    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    metallic: float = 1.0
    roughness: float = 1.0
    emissive: tuple[float, ...] = (0.0, 0.0, 0.0)
    alpha_mode: str = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    color_texture: Texture | None = None
    metallic_roughness_texture: Texture | None = None
    normal_texture: Texture | None = None
    occlusion_texture: Texture | None = None
    emissive_texture: Texture | None = None
    #: glTF's material extensions as JSON, with a `Texture` in place of each texture reference.
    extensions: Mapping[str, Any] = field(default_factory=dict)
    extras: Any = None
    #: False for one that marks triangles as not to be drawn.
    is_drawn: bool = True

    def __post_init__(self) -> None:
        location = Location(label="the material")
        color = (
            linear_color(Color().read(self.color, location / "color")) if isinstance(self.color, str) else self.color
        )
        values = {key: kind.read(getattr(self, key), location / key) for key, kind in _KINDS.items()}
        values["color"] = (*Vector((3, 4), _FRACTION).read(color, location / "color"), 1.0)[:4]
        for key, value in (vars(self) | values).items():
            if key.endswith("_texture") and not isinstance(value, Texture | None):
                raise location.error(f"`{key}` takes the texture of another material, not {value!r:.80}.")
            object.__setattr__(self, key, value)

    def textures(self) -> list[Texture]:
        """Every texture that it uses, those of extensions included."""
        found, pending = [], [*vars(self).values()]
        while pending:
            item = pending.pop()
            if isinstance(item, Texture):
                found.append(item)
            elif isinstance(item, Mapping):
                pending += item.values()
        return found


def with_images(material: Material, change: Callable[[Image], Image]) -> Material:
    """The material with each texture's image changed, in extensions too."""

    def changed(item: Any) -> Any:
        if isinstance(item, Texture):
            return dataclasses.replace(item, image=change(item.image))
        return {key: changed(each) for key, each in item.items()} if isinstance(item, Mapping) else item

    return Material(**changed(vars(material)))


def without_images(material: Material, mime_type: str) -> Material:
    """The material less its textures of one encoding, in extensions too."""

    def kept(values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: kept(item) if isinstance(item, Mapping) else item
            for key, item in values.items()
            if not (isinstance(item, Texture) and item.image.mime_type == mime_type)
        }

    fields = kept(vars(material))
    # These two factors only scale their textures. With none, they would make it all metal or all glowing.
    fields |= {} if "metallic_roughness_texture" in fields else {"metallic": 0.0}
    fields |= {} if "emissive_texture" in fields else {"emissive": (0.0, 0.0, 0.0)}
    return Material(**fields)


def linear_color(code: str) -> tuple[float, ...]:
    """Linear red, green, blue and alpha from an sRGB code, `#rrggbb` or `#rrggbbaa`."""
    *channels, alpha = (byte / 255 for byte in bytes.fromhex(code[1:].ljust(8, "f")))
    return *(c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels), alpha
