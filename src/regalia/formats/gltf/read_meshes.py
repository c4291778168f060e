"""glTF meshes to `Geometry`. Faults that have one sensible repair get it, and are counted."""

import dataclasses
import itertools
import json
import re
from collections import Counter
from typing import Any

import numpy as np

from regalia.errors import MAX_TRIANGLES
from regalia.formats.gltf import codes, compression
from regalia.formats.gltf.accessors import Accessors, as_floats
from regalia.formats.gltf.read_materials import Materials
from regalia.formats.json_text import Entry
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats, Ints
from regalia.model import Collision, Geometry, Level, Material, Segment
from regalia.model.meshes import tidy_influences

_WIDTHS = {
    "POSITION": (3,),
    "NORMAL": (3,),
    "TEXCOORD": (2,),
    "COLOR": (3, 4),
    "JOINTS": (4,),
    "WEIGHTS": (4,),
}
_TARGET_NAMES = "targetNames"
_KNOWN = re.compile(r"POSITION|NORMAL|TANGENT|(TEXCOORD|COLOR|JOINTS|WEIGHTS)_\d+|_.*")


def as_list(mode: int, indices: Ints) -> Ints:
    """Separate points, lines or triangles from the indices of any primitive mode."""
    if mode == codes.LINE_LOOP and len(indices) > 1:
        return np.stack([indices, np.roll(indices, -1)], 1)
    if mode in (codes.LINE_STRIP, codes.LINE_LOOP):
        return np.stack([indices[:-1], indices[1:]], 1)
    if mode == codes.TRIANGLE_FAN:
        return np.stack([indices[1:-1], indices[2:], indices[:1].repeat(len(indices[2:]))], 1)
    if mode == codes.TRIANGLE_STRIP:
        triangles = np.stack([indices[:-2], indices[1:-1], indices[2:]], 1)
        triangles[1::2] = triangles[1::2][:, [0, 2, 1]]
        return triangles
    corners = {codes.POINTS: 1, codes.LINES: 2, codes.TRIANGLES: 3}[mode]
    return indices[: len(indices) - len(indices) % corners].reshape(-1, corners)


class Meshes:
    """The meshes of one document. Primitives that share an accessor share its array."""

    def __init__(self, accessors: Accessors, materials: Materials) -> None:
        self._accessors, self._materials, self._document = accessors, materials, accessors.document
        #: The names of the variants of materials, in the file's order.
        self.variants = _variant_names(self._document.extension(codes.VARIANTS))
        self._meshes: dict[Entry, tuple[Geometry | None, tuple[Material | None, ...]]] = {}
        self._alike: dict[str, Geometry | None] = {}
        self._arrays: dict[tuple[Entry, str, bool], Floats] = {}
        # Keyed by the identity of the arrays read, which the value holds on to so that no id is reused.
        self._influence_sets: dict[tuple[int, ...], tuple[tuple[Ints, Floats], object]] = {}
        self._triangles = 0
        #: The meshes that hold collision triangles.
        self.collisions: set[int] = set()

    def read(self, mesh: Entry) -> tuple[Geometry | None, tuple[Material | None, ...]]:
        """A mesh's geometry, or None if nothing of it can be drawn, and the material of each segment."""
        if mesh not in self._meshes:
            primitives = mesh.children("primitives")
            drawn = {entry: segment for entry in primitives if (segment := self._segment(entry))}
            self._document.left_out["primitives with nothing to draw"] += len(primitives) - len(drawn)
            count = max((len(segment.targets) for segment in drawn.values()), default=0)
            weights = (*mesh.numbers("weights", ()), *[0.0] * count)[:count]
            segments = tuple(
                dataclasses.replace(segment, targets=(*segment.targets, *[{}] * count)[:count])
                for segment in drawn.values()
            )
            geometry = None
            if segments:
                geometry = _with_target_names(Geometry(mesh.name, (Level(segments),), weights, *self._extras(mesh)))
            # glTF needs a mesh for each set of materials, where one geometry serves them all.
            shape = {**mesh.values} | {"primitives": [{**entry.values} | {"material": None} for entry in primitives]}
            geometry = self._alike.setdefault(json.dumps(shape, sort_keys=True), geometry)
            self._meshes[mesh] = geometry, tuple(self._materials.read(entry) for entry in drawn)
        return self._meshes[mesh]

    def _extras(self, mesh: Entry) -> tuple[Any, Collision | None]:
        if not isinstance(mesh.extras, dict) or codes.COLLISION not in mesh.extras:
            return mesh.extras, None
        self.collisions.add(mesh.child("extras").index(codes.COLLISION, self._document.table("meshes")))
        solid = next(
            filter(
                None, map(self._segment, mesh.child("extras").follow(codes.COLLISION, "meshes").children("primitives"))
            ),
            None,
        )
        extras = {key: item for key, item in mesh.extras.items() if key != codes.COLLISION} or None
        return extras, Collision(solid.positions, solid.triangles) if solid else None

    def _segment(self, primitive: Entry) -> Segment | None:
        unpacked: dict[str, Array] = {}
        indices, counted = None, primitive if "indices" in primitive else primitive.child("attributes")
        for key in {"indices", "POSITION"} & counted.values.keys():
            if (
                key in counted
                and self._triangles + counted.follow(key, "accessors").count("count") // 3 > MAX_TRIANGLES
            ):
                raise primitive.error("the file is over the limit of 50 million triangles.")
        if (packed := primitive.extension(codes.DRACO)).values:
            unpacked, indices = compression.unpack_draco(packed, self._accessors.view(packed))
        elif "indices" in primitive:
            accessor = primitive.follow("indices", "accessors")
            accessor.choice("componentType", (5121, 5123, 5125))
            indices = self._accessors.stored(accessor, (1,))[:, 0]
        attributes = self._attributes(primitive.child("attributes"), unpacked, is_target=False)
        if "POSITION" not in attributes:
            return None
        count = len(attributes["POSITION"])
        mode = codes.TRIANGLES if packed.values and indices is not None else primitive.choice("mode", range(7), 4)
        self._triangles += (count if indices is None else len(indices)) // 3
        if self._triangles > MAX_TRIANGLES:  # Compressed data need not hold what its accessors say.
            raise primitive.error("the file is over the limit of 50 million triangles.")
        elements = as_list(mode, (np.arange(count) if indices is None else indices).astype(np.uint32))
        if not len(elements):
            return None
        if elements.max() >= count:
            raise primitive.error(f"it uses vertex {elements.max():,} of {count:,}. Export the file again.")
        targets = [self._attributes(target, {}, is_target=True) for target in primitive.children("targets")]
        for name, values in (item for arrays in (attributes, *targets) for item in arrays.items()):
            if len(values) != count:
                raise primitive.error(f"{name} has {len(values):,} elements for {count:,} vertices. Export it again.")
        joints, weights = self._influences(attributes)
        for name in [name for name in attributes if not _continues_its_set(name, attributes)]:
            self._document.left_out["attribute sets that follow a gap"] += 1
            del attributes[name]
        kept = tuple({name: target[name] for name in target if name in attributes} for target in targets)
        return Segment(
            attributes, elements, joints, weights, kept, self._variant_materials(primitive), primitive.extras
        )

    def _variant_materials(self, primitive: Entry) -> dict[str, Material]:
        numbered = {
            variant: material
            for mapping in primitive.extension(codes.VARIANTS).children("mappings")
            if (material := self._materials.read(mapping))
            for variant in mapping.indices("variants", self.variants)
        }
        return {self.variants[variant]: numbered[variant] for variant in sorted(numbered)}

    def _attributes(self, names: Entry, unpacked: dict[str, Array], *, is_target: bool) -> dict[str, Floats]:
        arrays = {}
        for name in names.values:
            if not _KNOWN.fullmatch(name):
                self._document.left_out[f"attribute {name}"] += 1
                continue
            accessor, kind = names.follow(name, "accessors"), name.partition("_")[0]
            if name in unpacked or (accessor, kind, is_target) not in self._arrays:
                widths = ((3,) if is_target else (4,)) if kind == "TANGENT" else _WIDTHS.get(kind, ())
                if name in unpacked:
                    stored = unpacked[name].astype(codes.COMPONENTS[accessor.choice("componentType", codes.COMPONENTS)])
                    if widths and stored.shape[1] not in widths:
                        raise names.error(
                            f"the Draco data has {stored.shape[1]} components for {name}. Export it again."
                        )
                else:
                    stored = self._accessors.stored(accessor, widths)
                values = as_floats(stored, accessor.get("normalized", bool, False) and kind != "JOINTS")
                self._arrays[accessor, kind, is_target] = self._repaired(accessor, name, values, is_target)
            arrays[name] = self._arrays[accessor, kind, is_target]
        return arrays

    def _repaired(self, accessor: Entry, name: str, values: Floats, is_target: bool) -> Floats:
        broken = ~np.isfinite(values).all(1)
        if broken.any():
            if name == "POSITION" and not is_target:
                raise accessor.error(f"vertex {np.argmax(broken):,} is not finite. Mend the mesh and export it again.")
            self._document.repaired[f"{name} values that were not finite"] += int(broken.sum())
            values[~np.isfinite(values)] = 0
        if is_target:
            return values
        if name in ("NORMAL", "TANGENT"):
            size = transforms.length(values[:, :3])
            self._document.repaired[f"{name} values of zero length"] += int(np.sum((size < 1e-12) & ~broken))
            loose = np.abs(size - 1) > 1e-5
            values[loose, :3] = transforms.unit(values[loose, :3], (0, 1, 0) if name == "NORMAL" else (1, 0, 0))
            values[:, 3:] = np.where(values[:, 3:] < 0, -1, 1)
        elif name == "COLOR_0":
            self._document.repaired["colours outside 0 to 1"] += int(np.sum((values < -1e-3) | (values > 1.001)))
            np.clip(values, 0, 1, out=values)
        return values

    def _influences(self, attributes: dict[str, Floats]) -> tuple[Ints | None, Floats | None]:
        """Take every set of joints and weights out of the attributes, as two wide arrays."""
        taken = {name: attributes.pop(name) for name in list(attributes) if name.startswith(("JOINTS", "WEIGHTS"))}
        sets = [name[6:] for name in sorted(taken) if name[0] == "J" and f"WEIGHTS{name[6:]}" in taken]
        self._document.left_out["joints or weights without the other"] += len(taken) - 2 * len(sets)
        if not sets:
            return None, None
        key = tuple(map(id, taken.values()))
        if key not in self._influence_sets:
            joints = np.hstack([taken[f"JOINTS{number}"] for number in sets]).clip(0, 65535).astype(np.uint16)
            weights = np.hstack([taken[f"WEIGHTS{number}"] for number in sets]).astype(np.float64).clip(0)
            ordered = np.sort(np.where(weights > 0, joints, -1 - np.arange(joints.shape[1])), axis=1)
            repeats = (np.diff(ordered, axis=1) == 0).any(1)
            self._document.repaired["vertices that named a joint twice"] += int(repeats.sum())
            weightless = ~weights.any(1)
            self._document.repaired["vertices with no weight, given to their first joint"] += int(weightless.sum())
            weights[weightless, 0] = 1
            self._influence_sets[key] = tidy_influences(joints, weights), taken
        return self._influence_sets[key][0]


def _variant_names(extension: Entry) -> tuple[str, ...]:
    """A model knows a variant by its name, so the second of one name becomes `name_2`."""
    written = [entry.name for entry in extension.children("variants")]
    taken, seen, names = set(written), Counter[str](), []
    for name in written:
        seen[name] += 1
        own = name
        if seen[name] > 1:
            own = next(each for number in itertools.count(seen[name]) if (each := f"{name}_{number}") not in taken)
            extension.document.repaired["variants of materials that shared a name"] += 1
        taken.add(own)
        names.append(own)
    return tuple(names)


def _with_target_names(geometry: Geometry) -> Geometry:
    """The mesh with its morphs' names in its own extras. UniVRM and other exporters put them on each primitive."""
    segments, names = [], geometry.target_names
    for segment in geometry.segments:
        if isinstance(segment.extras, dict) and isinstance(own := segment.extras.get(_TARGET_NAMES), list):
            names = [
                name or (other if isinstance(other, str) else "")
                for name, other in zip(names, own + [None] * len(names), strict=False)
            ]
            # A second copy would go stale when morphs are added or merged.
            extras = {key: item for key, item in segment.extras.items() if key != _TARGET_NAMES}
            segment = dataclasses.replace(segment, extras=extras or None)
        segments.append(segment)
    if tuple(segments) == geometry.segments or not any(names) or not isinstance(geometry.extras or {}, dict):
        return geometry
    extras = {**(geometry.extras or {}), _TARGET_NAMES: names}
    return dataclasses.replace(geometry, levels=(Level(tuple(segments)),), extras=extras)


def _continues_its_set(name: str, attributes: dict[str, Floats]) -> bool:
    kind, _, number = name.partition("_")
    return kind not in ("TEXCOORD", "COLOR") or (
        int(number) <= len(attributes) and all(f"{kind}_{i}" in attributes for i in range(int(number)))
    )
