"""A `Model` as VRM 1.0. It must already stand in a T-pose, with its roles on its nodes: see `exporting/vrm`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from regalia.errors import RegaliaError, listing, warn
from regalia.formats.gltf.builder import Builder, pruned
from regalia.formats.gltf.vrm import NEW
from regalia.formats.gltf.vrm_avatar import CONSTRAINT
from regalia.formats.gltf.vrm_licence import meta_of
from regalia.formats.gltf.vrm_limits import LIMITS, written_limit
from regalia.formats.gltf.vrm_springs import COLLIDERS, SPRINGS
from regalia.formats.gltf.write_materials import add_image, add_material
from regalia.formats.gltf.writer import encode_glb
from regalia.maths import transforms
from regalia.model import Material, Model
from regalia.model.avatar import Avatar, Expression, MaterialBind, MorphBind
from regalia.model.humanoid.roles import NEEDED_BY_VRM
from regalia.model.spring_bones import Collider, colliders_of
from regalia.model.spring_chains import chains_of, with_tips
from regalia.rig import Rig

_VERSION = {"specVersion": "1.0"}
#: For readers that know no planes, a sphere of this many metres stands in. It falls away by 5 mm in a metre.
_PLANE_RADIUS = 100.0


def encode_vrm(model: Model, rig: Rig | None = None) -> bytes:
    """The bytes of a `.vrm` file. The simulation is the model's own `spring_bones`, so the rig is not used."""
    if missing := [role for role in NEEDED_BY_VRM if all(node.role != role for node in model.nodes)]:
        raise RegaliaError(f"{model.name!r} cannot be a VRM: no joint has the role {listing(missing)}.")
    # `meta` has the terms. A second copy would go stale when another program edits those.
    meta, bare = meta_of(model), dataclasses.replace(with_tips(model), licence={}, part_licences=())
    return encode_glb(bare, extend=lambda builder, whole, nodes: _extensions(builder, whole, nodes, meta))


def _extensions(builder: Builder, model: Model, nodes: list[dict[str, Any]], meta: dict[str, Any]) -> dict[str, Any]:
    avatar = model.avatar or Avatar()
    for node, source, kind, values in avatar.constraints:
        constraint = {kind: {"source": source, **values}}
        nodes[node].setdefault("extensions", {})[CONSTRAINT] = {**_VERSION, "constraint": constraint}
        builder.used.add(CONSTRAINT)
    if avatar.thumbnail:
        meta = meta | {"thumbnailImage": add_image(builder, avatar.thumbnail)}
    marks = [{"node": node, "type": seen} for node, seen in avatar.visibility.items() if model.nodes[node].geometry]
    core = pruned(
        **_VERSION,
        meta=meta,
        humanoid={"humanBones": {node.role: {"node": index} for index, node in enumerate(model.nodes) if node.role}},
        firstPerson=pruned(meshAnnotations=marks),
        lookAt=dict(avatar.gaze),
        expressions=_Expressions(builder, model, avatar).table(avatar.expressions),
    )
    return pruned(**{NEW: core, SPRINGS: _springs(builder, model)})


class _Expressions:
    """Finds what expressions refer to in a model that has been dressed, cut and recoloured since it was read."""

    def __init__(self, builder: Builder, model: Model, avatar: Avatar) -> None:
        self._builder, self._model, self._own_meshes = builder, model, avatar.meshes
        self._materials = list(dict.fromkeys(each for node in model.nodes for _, each in node.painted() if each))

    def table(self, expressions: Sequence[Expression]) -> dict[str, Any]:
        entries = {each: self._entry(each) for each in expressions}
        if cut := [each.name for each in expressions if not self._is_whole(each)]:
            warn(f"{self._model.name!r} no longer has all that these expressions change: {listing(cut)}.")
        return pruned(
            preset={each.name: entry for each, entry in entries.items() if each.is_preset},
            custom={each.name: entry for each, entry in entries.items() if not each.is_preset},
        )

    def _is_whole(self, expression: Expression) -> bool:
        binds = (*expression.colors, *expression.texture_transforms)
        return all(map(self._targets, expression.morphs)) and all(map(self._materials_of, binds))

    def _entry(self, expression: Expression) -> dict[str, Any]:
        morphs = {target: bind.weight for bind in expression.morphs for target in self._targets(bind)}
        return pruned(
            **expression.options,
            morphTargetBinds=[{"node": n, "index": i, "weight": weight} for (n, i), weight in morphs.items()],
            materialColorBinds=self._material_binds(expression.colors),
            textureTransformBinds=self._material_binds(expression.texture_transforms),
        )

    def _targets(self, bind: MorphBind) -> list[tuple[int, int]]:
        """The bind's own node and target, and the targets of its name in meshes that have been added."""
        found = []
        for index, node in enumerate(self._model.nodes):
            names = node.geometry.target_names if node.geometry else []
            if index == bind.node and names[bind.target : bind.target + 1] == [bind.name]:
                found.append((index, bind.target))
            elif bind.name and bind.name in names and (index == bind.node or index not in self._own_meshes):
                found.append((index, names.index(bind.name)))
        return found

    def _materials_of(self, bind: MaterialBind) -> list[Material]:
        if bind.material in self._materials:
            return [bind.material]
        return [each for each in self._materials if each.name and each.name == bind.material.name]

    def _material_binds(self, binds: Sequence[MaterialBind]) -> list[dict[str, Any]]:
        return [
            {"material": index, **bind.values}
            for bind in binds
            for index in dict.fromkeys(add_material(self._builder, each) for each in self._materials_of(bind))
        ]


def _springs(builder: Builder, model: Model) -> dict[str, Any]:
    if not model.spring_bones:
        return {}
    numbers = {collider: index for index, collider in enumerate(colliders_of(model.spring_bones))}
    groups: dict[tuple[Collider, ...], int] = {}
    springs = []
    for chain in chains_of(model):
        first = chain.bones[0]
        joints: list[dict[str, Any]] = [
            {
                "node": bone.node,
                "hitRadius": bone.radius,
                "stiffness": bone.stiffness,
                "gravityPower": bone.gravity,
                "gravityDir": bone.gravity_direction,
                "dragForce": bone.drag,
            }
            for bone in chain.bones
        ]
        end = joints[-1] | {"node": chain.end}
        for joint, bone in zip(joints, chain.bones, strict=True):
            if bone.limit:
                joint["extensions"] = written_limit(bone.limit)
                builder.used.add(LIMITS)
        springs.append(
            pruned(
                name=first.name,
                joints=[*joints, end],
                colliderGroups=[groups.setdefault(first.colliders, len(groups))] if first.colliders else None,
                center=first.centre if first.centre >= 0 else None,
            )
        )
    return pruned(
        **_VERSION,
        colliders=[_collider(builder, model, collider) for collider in numbers],
        colliderGroups=[{"colliders": [numbers[collider] for collider in group]} for group in groups],
        springs=springs,
    )


def _collider(builder: Builder, model: Model, collider: Collider) -> dict[str, Any]:
    extended: dict[str, Any]
    kind, body = "sphere", {"offset": collider.start, "radius": collider.radius}
    if collider.start != collider.end:
        kind, body = "capsule", body | {"tail": collider.end}
    if collider.normal:
        extended = {"plane": {"offset": collider.start, "normal": collider.normal}}
        metres = float(transforms.length(model.rest_world[collider.node, :3, :3] @ collider.normal))
        centre = collider.start - transforms.unit(collider.normal) * _PLANE_RADIUS / max(metres, 1e-9)
        body = {"offset": centre.tolist(), "radius": _PLANE_RADIUS}
    elif collider.is_hollow:  # Nothing can stand in for it, so other readers get a point that is far away.
        extended = {kind: body | {"inside": True}}
        kind, body = "sphere", {"offset": (0, -10_000, 0), "radius": 0}
    else:
        return {"node": collider.node, "shape": {kind: body}}
    builder.used.add(COLLIDERS)
    return {"node": collider.node, "shape": {kind: body}, "extensions": {COLLIDERS: {**_VERSION, "shape": extended}}}
