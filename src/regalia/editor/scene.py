"""One version of the character, as the page needs it."""

import dataclasses
import math
from functools import cached_property
from typing import Any

import numpy as np

from regalia.checking.clipped import ClippedTriangles
from regalia.checking.diagnostics import setup_findings
from regalia.definition.kinds import Ramp, along
from regalia.editor.baked import Baked, unsimulated
from regalia.editor.inherited import natives
from regalia.editor.placing import handles
from regalia.formats.gltf import encode_glb
from regalia.formats.images import KTX2
from regalia.model import Model, Node, edit
from regalia.model.humanoid import ROLES, find_humanoid
from regalia.model.materials import without_images
from regalia.model.mesh_names import mesh_names
from regalia.model.units import rest_meshes
from regalia.rendering.guides import Guides
from regalia.rig import Rig
from regalia.rig.setup import Setup
from regalia.runtime.character import Character
from regalia.runtime.prototype import Prototype, prototype_of


def _looks(model: Model) -> list[object]:
    """What the page builds its meshes from. Where nodes are is not part of that: every pose brings it."""
    return [
        (node.geometry, node.materials, node.skin and (node.skin.joints, node.skin.inverse_binds.tobytes()))
        for node in model.nodes
    ]


def _in_force(setup: Setup) -> dict[str, dict[str, float]]:
    """For each simulated attachment, the numbers that its first joint has, whether they were given or not."""
    found: dict[str, dict[str, float]] = {}
    for driver in reversed(setup.drivers):
        values = (vars(driver.fabric) if driver.fabric else {}) | vars(driver)
        numbers = {key: along(value, 0) for key, value in values.items() if isinstance(value, float | Ramp)}
        found[driver.attachment] = {
            key: float(f"{value:.4g}") for key, value in numbers.items() if math.isfinite(value)
        }
    return found


def _roles(rig: Rig) -> list[dict[str, Any]]:
    """Every role, with its joint or None. A rig that is no humanoid has only those that were given."""
    humanoid = find_humanoid(rig.model, rig.roles)
    nodes, reasons = (humanoid.roles, humanoid.reasons) if humanoid else (rig.roles, {})
    return [{"role": role, "node": nodes.get(role), "reason": reasons.get(role, "")} for role in ROLES]


class Scene:
    """`number` counts versions, and `look` those of them whose meshes differ from the one before."""

    def __init__(self, rig: Rig, earlier: "Scene | None") -> None:
        self.rig, self.character = rig, Character(rig)
        self.number: int = earlier.number + 1 if earlier else 1
        is_same = earlier is not None and _looks(earlier.rig.model) == _looks(rig.model)
        self.look: int = earlier.look if earlier and is_same else self.number
        self.bounds: list[list[float]] = earlier.bounds if earlier and is_same else self._bounds()

    def _bounds(self) -> list[list[float]]:
        model = self.rig.model
        points = np.nan_to_num(np.concatenate(rest_meshes(model) or [model.rest_world[:, :3, 3], np.zeros((1, 3))]))
        return [points.min(0).tolist(), points.max(0).tolist()]

    @property
    def prototype(self) -> Prototype:
        return prototype_of(self.character)

    @cached_property
    def stiff(self) -> Prototype:
        return unsimulated(self.prototype, self.rig.model)

    @cached_property
    def baked(self) -> Baked:
        return Baked(self.prototype)

    @cached_property
    def clipped(self) -> ClippedTriangles:
        return ClippedTriangles(self.prototype)

    @cached_property
    def natives(self) -> list[dict[str, Any]]:
        return natives(self.rig)

    def top_of(self, cloth: str | None) -> float | None:
        """The height at which the grid of a cloth starts."""
        grid = next((each.grid for each in self.rig.cloths if each.attachment == cloth), None)
        return None if grid is None else float(self.rig.model.rest_world[grid[0, 0], 1, 3])

    @cached_property
    def guides(self) -> Guides:
        return Guides(self.prototype, float(np.ptp(self.bounds, axis=0).max()) or 1.0)

    def meshes(self) -> bytes:
        """A `.glb` in which node i + 1 is the model's node i. All are children of node 0, so a pose can set each."""
        # The page has no decoder for KTX2, and its loader would refuse the whole file for one such texture.
        model = edit.with_materials(self.rig.model, lambda material: without_images(material, KTX2))
        model = edit.under(edit.without_meshes(model, model.hidden), Node("character"))
        nodes = []
        for node in model.nodes[1:]:
            geometry = node.geometry and dataclasses.replace(
                node.geometry, levels=node.geometry.levels[:1], collision=None
            )
            nodes.append(Node("", 0, geometry=geometry, materials=node.materials, skin=node.skin))
        return encode_glb(Model((model.nodes[0], *nodes)))

    @cached_property
    def findings(self) -> list[dict[str, Any]]:
        """What `check` says of the set-up. Of the rods that a bake does not use it says nothing, so those only warn."""
        checked = list(setup_findings(self.prototype, self.rig.mesh_drivers))
        live = [each for each in setup_findings(self.prototype) if each not in checked] if self.rig.mesh_drivers else []
        return list(map(dataclasses.asdict, checked + [dataclasses.replace(each, severity="warning") for each in live]))

    @cached_property
    def description(self) -> dict[str, Any]:
        model, setup = self.rig.model, self.rig.setup
        meshes = mesh_names(model.nodes)
        grids = {node for cloth in self.rig.cloths for top in cloth.grid[0].tolist() for node in model.subtree(top)}
        return {
            "number": self.number,
            "look": self.look,
            "bounds": self.bounds,
            "nodes": [
                {
                    "name": model.unique_name(index),
                    "parent": node.parent,
                    "isJoint": index in model.joints or not (model.joints or node.socket),
                    "isGrid": index in grids,
                    "socket": node.socket,
                    "mesh": meshes.get(index),
                    "morphs": len(node.morph_weights),
                }
                for index, node in enumerate(model.nodes)
            ],
            "parts": {name: list(nodes) for name, nodes in self.rig.parts.items()},
            "clips": [{"name": clip.name, "start": clip.start, "end": clip.end} for clip in model.clips],
            "lozenges": [
                {"name": each.name, "size": each.size.tolist(), "radius": each.radius, "isGround": each.node < 0}
                for each in setup.lozenges
            ],
            "capsules": [{"attachment": driver.attachment, "radius": driver.radius} for driver in setup.drivers],
            "roles": _roles(self.rig),
            "inForce": _in_force(setup),
            "handles": {
                name: {"node": node, "local": local.ravel().tolist()}
                for name, (node, local) in handles(self.rig).items()
            },
        }
