"""Detecting what should swing on a character: joint grids, chains of joints, and surfaces that hang."""

import dataclasses
import glob
import math
import re
from collections.abc import Collection, Iterator

import numpy as np

from regalia.autorig.chains import Branches
from regalia.autorig.cloths import cloth_for, cloth_of, stands_for_mesh
from regalia.autorig.figure import Figure, stands
from regalia.autorig.garments import Garment, find_garments
from regalia.autorig.kinds import KINDS, Loose, kind_of, pendulum_for
from regalia.autorig.selecting import Selected, select
from regalia.definition import ChainAttachment, Pendulum, RowAttachment
from regalia.errors import listing
from regalia.geometry.anatomy import body_parts
from regalia.geometry.rest_surface import RestSurface
from regalia.maths import transforms
from regalia.maths.arrays import Bools
from regalia.model.humanoid import ARM, SIDES, find_humanoid
from regalia.model.influences import anchor_of
from regalia.model.keyed import FOLLOW_THROUGH, animated_nodes
from regalia.model.mesh_names import mesh_names, mesh_reference
from regalia.rig import Rig


def detect_loose(rig: Rig, leaving: Collection[int] = ()) -> list[Loose]:
    """All that should swing and is not simulated already, nor moved by the joints in `leaving`."""
    return list(_Detector(rig, leaving).all())


class _Detector:
    def __init__(self, rig: Rig, leaving: Collection[int]) -> None:
        self._rig, self._model, model = rig, rig.model, rig.model
        self._positions, self._humanoid = model.rest_world[:, :3, 3], find_humanoid(model, rig.roles)
        self._names, self._mesh_names = {each.name for each in rig.definition.attachments}, mesh_names(model.nodes)
        held = {below for index, node in enumerate(model.nodes) if node.socket for below in model.subtree(index)}
        hands = [self._humanoid.roles.get(side + ARM[2]) for side in SIDES] if self._humanoid and model.joints else []
        in_hands = {n for hand in hands if hand is not None for n in model.subtree(hand) if not model.nodes[n].skin}
        self._meshes = [index for index in self._mesh_names if index not in held and index not in in_hands]
        self._surface = RestSurface(model, self._meshes)
        self._branches = Branches(self._surface, self._humanoid, held)
        moved = [*leaving, *(driver.node for driver in rig.setup.drivers)]
        self._swinging = {below for node in moved for below in model.subtree(node)}

    def all(self) -> Iterator[Loose]:
        yield from self._grids()
        yield from self._chains()
        is_taken = self._surface.weight_on(self._swinging) > 0.1
        is_measured = bool(self._humanoid and stands(self._model, self._humanoid) and self._surface.areas.any())
        if self._humanoid and is_measured:
            garments = find_garments(Figure(self._surface, self._humanoid), is_taken)
            for garment in garments:
                others = [each.region.mask for each in garments if each is not garment]
                selected = select(garment, np.any([is_taken, *others], 0))
                whole = np.isin(self._surface.meshes, selected.meshes)
                if self._is_wig(garment, selected.meshes, whole):
                    garment, selected = garment._replace(attached=None), Selected(selected.meshes, None, whole)
                if not (selected.triangles & is_taken).any():
                    is_taken |= selected.triangles
                    yield self._garment(garment, selected)
        yield from self._named_meshes(is_taken, ("cape", "skirt", "strap", *([] if is_measured else ["hair"])))

    def _is_wig(self, garment: Garment, meshes: list[int], triangles: Bools) -> bool:
        """Whether some meshes are only hair, most of which hangs. The fringe then swings with the rest."""
        areas = self._surface.areas
        return (
            garment.kind == "hair"
            and all(kind_of(self._mesh_names[mesh]) == "hair" for mesh in meshes)
            and areas[garment.region.triangles].sum() > areas[triangles].sum() / 2
            and not any(part.is_among(triangles) for part in body_parts(self._surface, self._humanoid))
        )

    def _name(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._names:
            name, number = f"{wanted}_{number + 1}", number + 1
        self._names.add(name)
        return name

    def _cloth_name(self, kind: str) -> str:
        return self._name(f"{kind}_cloth" if kind in self._names else kind)

    def _grids(self) -> Iterator[Loose]:
        grids: dict[str, list[int]] = {}
        for index, node in enumerate(self._model.nodes):
            if (parts := re.fullmatch(r"(.*)_x\d+_y\d+", node.name)) and index not in self._swinging:
                grids.setdefault(parts[1], []).append(index)
        for tag, nodes in grids.items():
            tops = sorted(
                (n for n in nodes if self._model.nodes[n].parent not in nodes), key=lambda n: self._model.nodes[n].name
            )
            if len(tops) < 2 or not (first := re.search(r"_x0+_y(?=\d+$)", self._model.nodes[tops[0]].name)):
                continue
            spans = transforms.length(np.diff(self._positions[[*tops, tops[0]]], axis=0))
            # A grid is a ring if its ends are about as close as any two neighbours.
            closed = len(tops) > 3 and bool(spans[-1] < 1.5 * spans[:-1].max())
            kind = kind_of(tag) or ("skirt" if closed else "cape")
            pendulum = pendulum_for(kind, max(map(self._branches.length, tops)))
            self._swinging.update(below for top in tops for below in self._model.subtree(top))
            pattern = f"{glob.escape(tag)}{first[0]}*"
            row = RowAttachment(
                name=self._name(f"{tag}_rows"),
                joint=pattern,
                cycle=closed,
                fabric=KINDS[kind].fabric,
                stretch=0.25,
                pendulum=pendulum,
            )
            yield Loose(row, kind, f"the joint grid {tag!r}")

    def _chains(self) -> Iterator[Loose]:
        model = self._model
        for index, node in enumerate(model.nodes):
            if stands_for_mesh(model, index) or index in self._swinging:
                continue
            kind, clue = self._branches.kind(index)
            if not kind or not self._swinging.isdisjoint(below := model.subtree(index)):
                continue
            self._swinging.update(below)
            stem = re.sub(r"([\W_]*(\d+|base|root))+$", "", node.name, flags=re.IGNORECASE).lower()
            chain = ChainAttachment(
                name=self._name(stem if clue == "name" and stem else kind),
                joint=model.unique_name(index),
                fabric=KINDS[kind].fabric,
                pendulum=pendulum_for(kind, self._branches.length(index)),
            )
            reason = f"the joints from {node.name!r} on, by their {clue}"
            if kind == "bust":  # It is the body, so it has nothing to collide with.
                pendulum = dataclasses.replace(chain.pendulum, gravity=0.0, collide=(), response="none")
                path = (model.unique_name(below[1]),)
                chain = dataclasses.replace(chain, solver="rods", fabric=None, path=path, pendulum=pendulum)
            if animated_nodes(model, below):
                chain = dataclasses.replace(chain, pendulum=self._following(chain.pendulum, below))
                reason += "; the clips key them, so they get only follow-through"
            yield Loose(chain, kind, reason)

    def _following(self, pendulum: Pendulum, chain: list[int]) -> Pendulum:
        """For a chain whose keys have its weight in them already. With all links at their limit, it is still near."""
        joints = self._positions[[node for node in chain if not self._model.nodes[node].geometry]]
        moved = self._surface.positions[self._surface.triangles[self._surface.weight_on(chain) > 0]].reshape(-1, 3)
        levers = transforms.length(moved - joints[0]).max(initial=0) * (len(joints) + 1) / 2
        angle = math.degrees(FOLLOW_THROUGH * np.ptp(self._surface.positions[:, 1]) / max(levers, 1e-9))
        limit = min(math.floor(10 * angle) / 10, pendulum.angle if isinstance(pendulum.angle, float | int) else 45)
        return dataclasses.replace(pendulum, angle=limit, gravity=0.0, air=0.0)

    def _garment(self, garment: Garment, selected: Selected) -> Loose:
        names = [mesh_reference(self._model.nodes, mesh) for mesh in selected.meshes]
        cloth = cloth_of(self._rig, garment, selected, self._cloth_name(garment.kind))
        clue = "name" if not selected.selection and kind_of(names[0]) == garment.kind else "shape"
        what = f"{'a part of ' * bool(selected.selection)}the mesh{'es' * (len(names) > 1)} {listing(names, 4)}"
        return Loose(cloth, garment.kind, f"{what}, by its {clue}")

    def _named_meshes(self, is_taken: Bools, kinds: Collection[str]) -> Iterator[Loose]:
        """Whole meshes whose shape left a doubt, such as a short cape, a scarf, or anything on a beast."""
        for mesh in self._meshes:
            geometry, own = self._model.nodes[mesh].geometry, self._surface.meshes == mesh
            kind = kind_of(self._mesh_names[mesh]) or kind_of(geometry.name if geometry else "")
            if kind not in kinds or not own.any() or is_taken[own].any():
                continue
            points = self._model.rest_vertices(mesh)
            hem, extent = points[:, 1].min(), np.ptp(points, axis=0)
            # Hair that ends above the joint that it grows on is too short to hang.
            is_short = kind == "hair" and hem > self._positions[anchor_of(self._model, mesh), 1] - 0.1 * extent[1]
            if is_short or extent[1] < 0.25 * extent.max():
                continue
            if not any(part.is_among(own) for part in body_parts(self._surface, self._humanoid)):
                cloth = cloth_for(self._rig, mesh, self._cloth_name(kind), kind)
                yield Loose(cloth, kind, f"the mesh {self._mesh_names[mesh]!r}, by its name")
