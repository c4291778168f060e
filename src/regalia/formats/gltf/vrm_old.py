"""VRM 0.x's materials, expressions and gaze, as the JSON that 1.0 has for them. One reader then serves both."""

from collections.abc import Iterable, Sequence
from typing import Any

from regalia.formats.gltf.builder import pruned
from regalia.formats.gltf.document import Document
from regalia.formats.json_text import Entry, is_index

TOON = "VRMC_materials_mtoon"

_PRESETS = {
    **{"a": "aa", "i": "ih", "u": "ou", "e": "ee", "o": "oh"},
    **{"joy": "happy", "angry": "angry", "sorrow": "sad", "fun": "relaxed", "neutral": "neutral"},
    **{"blink": "blink", "blink_l": "blinkLeft", "blink_r": "blinkRight"},
    **{f"look{way.lower()}": f"look{way}" for way in ("Up", "Down", "Left", "Right")},
}
_BOUND_COLORS = {
    "_Color": "color",
    "_EmissionColor": "emissionColor",
    "_ShadeColor": "shadeColor",
    "_RimColor": "rimColor",
    "_OutlineColor": "outlineColor",
}
_VISIBILITIES = {name.lower(): name for name in ("auto", "both", "thirdPersonOnly", "firstPersonOnly")}
_RANGES = ("HorizontalInner", "HorizontalOuter", "VerticalDown", "VerticalUp")
_OUTLINES = {1: "worldCoordinates", 2: "screenCoordinates"}
#: The alpha mode of each of the unlit shaders, and whether it writes depth although it blends.
_UNLIT = {
    "VRM/UnlitTexture": ("OPAQUE", False),
    "VRM/UnlitCutout": ("MASK", False),
    "VRM/UnlitTransparent": ("BLEND", False),
    "VRM/UnlitTransparentZWrite": ("BLEND", True),
}


def _fraction(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def _linear(color: Iterable[float]) -> list[float]:
    """0.x keeps Unity's gamma-encoded colours."""
    return [_fraction(part) ** 2.2 for part in color]


def _uv_transform(scale: Sequence[float], offset: Sequence[float]) -> dict[str, list[float]]:
    """Unity's V runs upward, and glTF's downward."""
    return {"offset": [offset[0], 1 - offset[1] - scale[1]], "scale": list(scale)}


class _Shading:
    """One entry of `materialProperties`."""

    def __init__(self, document: Document, entry: Entry) -> None:
        self._textures, self._entry = document.table("textures"), entry
        self._number, self._vectors = entry.child("floatProperties").number, entry.child("vectorProperties")
        self.shader, self.queue = entry.get("shader", str, ""), entry.number("renderQueue", 0)
        keywords = entry.child("keywordMap").values
        mode = "BLEND" if keywords.get("_ALPHABLEND_ON") else "MASK" if keywords.get("_ALPHATEST_ON") else "OPAQUE"
        self.mode, self.writes_depth = _UNLIT.get(
            self.shader, (mode, mode == "BLEND" and self._number("_ZWrite", 0) == 1)
        )

    def _color(self, name: str, default: tuple[float, ...] = (0, 0, 0)) -> list[float]:
        return _linear((*self._vectors.numbers(name, ()), *default)[:3])

    def _texture(self, name: str, *, is_mapped: bool = True) -> dict[str, Any] | None:
        """All that go by the mesh's UVs share the transform of the main one."""
        if not is_index(index := self._entry.child("textureProperties").values.get(name), self._textures):
            return None
        placing = self._vectors.numbers("_MainTex", (0, 0, 1, 1))
        if not is_mapped or placing == (0, 0, 1, 1):
            return {"index": index}
        return {"index": index, "extensions": {"KHR_texture_transform": _uv_transform(placing[2:], placing[:2])}}

    def material(self, plain: Entry, queue_offset: int) -> dict[str, Any]:
        """The file's plain material, with these values over it."""
        pbr, normal = dict(plain.child("pbrMetallicRoughness").values), self._texture("_BumpMap")
        if color := self._vectors.numbers("_Color", ()):
            pbr["baseColorFactor"] = [*self._color("_Color"), _fraction((*color, 1, 1, 1)[3])]
        changes = pruned(
            pbrMetallicRoughness=pbr | pruned(baseColorTexture=self._texture("_MainTex")),
            normalTexture=normal and normal | {"scale": self._number("_BumpScale", 1)},
            emissiveTexture=self._texture("_EmissionMap"),
            emissiveFactor=self._color("_EmissionColor"),
            alphaMode=self.mode,
            alphaCutoff=self._number("_Cutoff", 0.5),
            doubleSided=self._number("_CullMode", 0 if plain.get("doubleSided", bool, False) else 2) == 0,
        )
        toon = {"specVersion": "1.0", "transparentWithZWrite": self.writes_depth}
        toon |= {"renderQueueOffsetNumber": queue_offset}
        if self.shader in _UNLIT:  # It is as bright in the shade as in the light.
            toon |= pruned(
                shadeColorFactor=self._color("_Color", (1, 1, 1)), shadeMultiplyTexture=self._texture("_MainTex")
            )
        else:
            toon |= self._toon()
        return {**plain.values, **changes, "extensions": {**plain.child("extensions").values, TOON: toon}}

    def _toon(self) -> dict[str, Any]:
        number, matcap = self._number, self._texture("_SphereAdd", is_mapped=False)
        # 0.x gives the light at which the shade ends, and how soon after that all is lit. 1.0 gives the middle of
        # that ramp, and its sharpness.
        start = number("_ShadeShift", 0)
        end = 1 + (start - 1) * number("_ShadeToony", 0.9)
        return pruned(
            shadeColorFactor=self._color("_ShadeColor", (0.97, 0.81, 0.86)),
            shadeMultiplyTexture=self._texture("_ShadeTexture"),
            shadingShiftFactor=-(start + end) / 2,
            shadingToonyFactor=_fraction(1 - (end - start) / 2),
            giEqualizationFactor=_fraction(1 - number("_IndirectLightIntensity", 0.1)),
            matcapTexture=matcap,
            matcapFactor=[1, 1, 1] if matcap else [0, 0, 0],
            parametricRimColorFactor=self._color("_RimColor"),
            rimMultiplyTexture=self._texture("_RimTexture"),
            rimLightingMixFactor=_fraction(number("_RimLightingMix", 0)),
            parametricRimFresnelPowerFactor=max(number("_RimFresnelPower", 1), 0),
            parametricRimLiftFactor=number("_RimLift", 0),
            outlineWidthMode=_OUTLINES.get(int(number("_OutlineWidthMode", 0)), "none"),
            outlineWidthFactor=max(number("_OutlineWidth", 0), 0) / 100,
            outlineWidthMultiplyTexture=self._texture("_OutlineWidthTexture"),
            outlineColorFactor=self._color("_OutlineColor"),
            outlineLightingMixFactor=_fraction(number("_OutlineLightingMix", 1))
            * (number("_OutlineColorMode", 0) == 1),
            uvAnimationMaskTexture=self._texture("_UvAnimMaskTexture"),
            uvAnimationScrollXSpeedFactor=number("_UvAnimScrollX", 0),
            uvAnimationScrollYSpeedFactor=0 - number("_UvAnimScrollY", 0),
            uvAnimationRotationSpeedFactor=number("_UvAnimRotation", 0),
        )


def upgrade_materials(document: Document, top: Entry) -> None:
    """Give the document's materials the toon shading that 0.x keeps beside them. Call it before any is read."""
    shadings = [_Shading(document, entry) for entry in top.children("materialProperties")]
    changed = {}
    for plain, shading in zip(document.table("materials"), shadings, strict=False):
        if shading.shader not in ("VRM/MToon", *_UNLIT):
            continue
        # Only the order of the queues is kept: 1.0 has 0 to 9 for those that write depth, and -9 to 0 for the rest.
        queues = sorted({s.queue for s in shadings if (s.mode, s.writes_depth) == ("BLEND", shading.writes_depth)})
        rank = queues.index(shading.queue) if shading.mode == "BLEND" else None
        offset = 0 if rank is None else min(rank, 9) if shading.writes_depth else max(rank + 1 - len(queues), -9)
        changed[plain] = shading.material(plain, offset)
    for plain, values in changed.items():
        plain.values = values


def _users(document: Document, entry: Entry) -> list[int]:
    """The nodes of the mesh that an entry names."""
    mesh = entry.get("mesh", int, -1)
    return [index for index, node in enumerate(document.table("nodes")) if node.values.get("mesh") == mesh]


def expressions(document: Document, top: Entry) -> dict[str, Any]:
    """1.0's `expressions`."""
    groups: dict[str, dict[str, Any]] = {"preset": {}, "custom": {}}
    for group in top.child("blendShapeMaster").children("blendShapeGroups"):
        preset = _PRESETS.get(group.get("presetName", str, "").lower())
        kind, name = ("preset", preset) if preset and preset not in groups["preset"] else ("custom", group.name)
        if not name or name in groups[kind]:
            document.left_out["expressions with no name of their own"] += 1
            continue
        morphs = [
            {"node": node, "index": bind.count("index"), "weight": bind.number("weight", 100) / 100}
            for bind in group.children("binds")
            if bind.get("index", int, -1) >= 0
            for node in _users(document, bind)
        ]
        binary = {"isBinary": group.get("isBinary", bool, False)}
        groups[kind][name] = binary | {"morphTargetBinds": morphs} | _material_binds(document, group)
    return groups


def _material_binds(document: Document, group: Entry) -> dict[str, Any]:
    colors, placings = [], []
    for bind in group.children("materialValues"):
        key, target = bind.get("propertyName", str, ""), (*bind.numbers("targetValue", ()), 1.0, 1.0, 1.0, 1.0)[:4]
        name = bind.get("materialName", str, "")
        for material in (index for index, entry in enumerate(document.table("materials")) if entry.name == name):
            if key in _BOUND_COLORS:
                colors.append({"material": material, "type": _BOUND_COLORS[key], "targetValue": list(target)})
            elif key == "_MainTex_ST":
                placings.append({"material": material, **_uv_transform(target[:2], target[2:])})
            else:
                document.left_out["material values of expressions that VRM 1.0 lacks"] += 1
    return {"materialColorBinds": colors, "textureTransformBinds": placings}


def gaze(top: Entry) -> dict[str, Any]:
    """1.0's `lookAt`."""
    if not (view := top.child("firstPerson")).values:
        return {}
    by_morphs = view.get("lookAtTypeName", str, "") == "BlendShape"
    x, y, z = (view.child("firstPersonBoneOffset").number(axis, 0.06 * (axis == "y")) for axis in "xyz")
    values: dict[str, Any] = {"type": "expression" if by_morphs else "bone", "offsetFromHeadBone": [x, y, 0 - z]}
    for name in _RANGES:
        old = view.child(f"lookAt{name}")
        most = old.number("yRange", 1 if by_morphs else 10)
        values[f"rangeMap{name}"] = {"inputMaxValue": old.number("xRange", 90), "outputScale": most}
    return values


def first_person(document: Document, top: Entry) -> dict[str, Any]:
    """1.0's `firstPerson`."""
    marks = [
        {"node": node, "type": _VISIBILITIES.get(mark.get("firstPersonFlag", str, "").lower(), "auto")}
        for mark in top.child("firstPerson").children("meshAnnotations")
        for node in _users(document, mark)
    ]
    return {"meshAnnotations": marks}
