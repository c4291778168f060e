"""The scene that inherits from the imported bake, and adds spring bones and their colliders to its skeleton."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from regalia.exporting.godot.skeleton import PLAYER, Layout, distinct, node_name
from regalia.exporting.godot.text import Typed, joined, section
from regalia.maths import transforms
from regalia.model.spring_bones import Collider, SpringBone, colliders_of
from regalia.model.spring_chains import Chain, chains_of

SCRIPT = "regalia_loose_parts.gd"

_LOOSE_PARTS, _SPRINGS = "LooseParts", "Springs"
#: The values of Godot's enumerations.
_IN_PHYSICS, _CENTRE_FROM_NODE, _CUSTOM_AXIS = 0, 1, 4


def scene(layout: Layout, name: str, twins: Mapping[int, int]) -> bytes:
    """The `.tscn` file beside `name.glb`. Its paths are relative, so the folder can lie anywhere in a project."""
    header = [
        section("gd_scene", {"format": 3}, {}),
        section("ext_resource", {"type": "PackedScene", "path": f"./{name}.glb", "id": "bake"}, {}),
    ]
    root = section("node", {"name": node_name(name), "instance": Typed("ExtResource", ["bake"])}, {})
    if not layout.bones:
        return joined(*header, root)
    script = section("ext_resource", {"type": "Script", "path": f"./{SCRIPT}", "id": "script"}, {})
    nodes = _Nodes(layout)
    added = nodes.sections(twins)
    return joined(*header, script, *nodes.curves(), root, *added)


def _node(name: str, parent: str, properties: Mapping[str, Any], kind: str = "") -> str:
    """With no kind, it changes a node of the imported scene."""
    return section("node", {"name": name, **({"type": kind} if kind else {}), "parent": parent}, properties)


def _runs(chain: Chain) -> list[Chain]:
    """A chain, cut wherever a value changes that cannot follow a curve."""

    def fixed(bone: SpringBone) -> list[float]:
        return [round(part, 4) for part in (*bone.gravity_direction, *(bone.hinge or ()))]

    runs = [tuple(run) for _, run in itertools.groupby(chain.bones, fixed)]
    return list(map(Chain, runs, [*(run[0].node for run in runs[1:]), chain.end]))


def _curve(name: str, values: tuple[float, ...]) -> str:
    """One point, and one baked sample, for each bone and for the end."""
    points = [*values, values[-1]]
    data = [
        item
        for number, value in enumerate(points)
        for item in (Typed("Vector2", (number / len(values), value)), 0.0, 0.0, 0, 0)  # Its tangents are level.
    ]
    properties = {"bake_resolution": len(points), "_data": data, "point_count": len(points)}
    return section("sub_resource", {"type": "Curve", "id": name}, properties)


class _Nodes:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._model = layout, layout.model
        self._to_skeleton = np.linalg.pinv(layout.model.rest_world[layout.holder])
        #: The number of each curve, by its values.
        self._curves: dict[tuple[float, ...], int] = {}
        colliders = colliders_of(layout.model.spring_bones)
        self._colliders = dict(zip(colliders, distinct(node_name(each.name) for each in colliders), strict=True))

    def sections(self, twins: Mapping[int, int]) -> list[str]:
        model, path = self._model, self._layout.path
        chains = [run for chain in chains_of(model) for run in _runs(chain)]
        swinging = [bone.node for bone in model.spring_bones]
        loose_parts = {
            "script": Typed("ExtResource", ["script"]),
            "bones": Typed("PackedStringArray", [self._name(node) for node in swinging]),
            "twins": Typed("PackedStringArray", [self._name(twins[n]) if n in twins else "" for n in swinging]),
        }
        settings: dict[str, Any] = {"setting_count": len(chains)}
        for number, chain in enumerate(chains):
            settings |= {f"settings/{number}/{key}": value for key, value in self._setting(chain).items()}
        # Spring bones move differently at each frame rate, and those of physics are steady.
        holder, _, skeleton = path.rpartition("/")
        return [
            _node(skeleton, holder, {"modifier_callback_mode_process": _IN_PHYSICS}),
            _node(_LOOSE_PARTS, path, loose_parts, "SkeletonModifier3D"),
            _node(_SPRINGS, path, settings, "SpringBoneSimulator3D"),
            *(_node(name, f"{path}/{_SPRINGS}", *self._shape(each)) for each, name in self._colliders.items()),
            *([_node(PLAYER, ".", {"callback_mode_process": _IN_PHYSICS})] if model.clips else []),
        ]

    def curves(self) -> list[str]:
        """The resources that `sections` has referred to."""
        return [_curve(f"curve_{number}", values) for values, number in self._curves.items()]

    def _name(self, node: int) -> str:
        return self._model.nodes[node].name

    def _setting(self, chain: Chain) -> dict[str, Any]:
        """Values go by curves, since Godot forgets those of single joints whenever it looks a bone's name up."""
        first, gravity_to_springs = chain.bones[0], np.eye(3)
        values: dict[str, Any] = {"root_bone_name": self._name(first.node), "end_bone_name": self._name(chain.end)}
        if first.centre >= 0:  # With no node named, the centre is the skeleton, and gravity is given in its space.
            values["center_from"], gravity_to_springs = _CENTRE_FROM_NODE, self._to_skeleton[:3, :3]
        if first.hinge:
            values |= {"rotation_axis": _CUSTOM_AXIS, "rotation_axis_vector": Typed("Vector3", first.hinge)}
        for key in ("radius", "stiffness", "drag", "gravity"):
            along = np.array([getattr(bone, key) for bone in chain.bones], float)
            values[f"{key}/value"] = along.max()
            if np.ptp(along) > 1e-6 * along.max():
                fractions = tuple((along / along.max()).round(6).tolist())
                number = self._curves.setdefault(fractions, len(self._curves))
                values[f"{key}/damping_curve"] = Typed("SubResource", [f"curve_{number}"])
        values["gravity/direction"] = Typed("Vector3", gravity_to_springs @ first.gravity_direction)
        paths = [Typed("NodePath", [self._colliders[each]]) for each in first.colliders]
        values |= {"enable_all_child_collisions": False, "collision_count": len(paths)}
        return values | {f"collisions/{number}": path for number, path in enumerate(paths)}

    def _shape(self, collider: Collider) -> tuple[dict[str, Any], str]:
        """A collider's properties and its class. A capsule's axis and a plane's normal are Y."""
        axis = np.subtract(collider.end, collider.start)
        rotation = transforms.arc((0, 1, 0), transforms.unit(collider.normal or axis, (0, 1, 0)))
        middle = np.add(collider.start, axis / 2)
        values: dict[str, Any] = {}
        if collider.node in self._layout.bones:
            values["bone_name"] = self._name(collider.node)
            values |= {"position_offset": Typed("Vector3", middle), "rotation_offset": Typed("Quaternion", rotation)}
        else:
            placed = self._to_skeleton @ self._model.rest_world[collider.node] @ transforms.compose(middle, rotation)
            values["transform"] = Typed("Transform3D", [*placed[:3, :3].ravel(), *placed[:3, 3]])
        if collider.normal:
            return values, "SpringBoneCollisionPlane3D"
        values |= {"radius": collider.radius, "inside": collider.is_hollow}
        if not axis.any():
            return values, "SpringBoneCollisionSphere3D"
        height = float(transforms.length(axis)) + 2 * collider.radius
        return values | {"height": height}, "SpringBoneCollisionCapsule3D"
