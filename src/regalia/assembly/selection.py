"""The triangles that a cloth's `select` means, and the refusal of a cloth that takes in the body."""

from collections.abc import Mapping

import numpy as np

from regalia.assembly.reader import Reader
from regalia.assembly.tree import Tree
from regalia.definition import Location, Selection
from regalia.errors import counted, listing, suggest
from regalia.geometry.anatomy import body_parts
from regalia.geometry.rest_surface import RestSurface
from regalia.maths.arrays import Bools, Floats
from regalia.model import Image
from regalia.model.humanoid import find_humanoid
from regalia.model.names import matches


def selected(surface: RestSurface, selection: Selection, tree: Tree, reader: Reader, location: Location) -> Bools:
    """For each triangle of a surface, whether it is selected."""
    conditions = {}
    if selection.material:
        conditions["material"] = _with_material(surface, selection, location / "material")
    if selection.joint:
        at = location / "joint"
        joints = {node for index, each in enumerate(selection.joint) for node in tree.find_all(each, at / index)}
        rigid = {mesh for mesh, _, _ in surface.segments if tree.nodes[mesh].parent in joints}
        conditions["joint"] = surface.weight_on(joints | rigid) >= 0.5
    if selection.box:
        is_within = (selection.box.low <= surface.centres) & (surface.centres <= selection.box.high)
        conditions["box"] = np.asarray(is_within.all(1))
    if selection.mask:
        conditions["mask"] = _mask_values(surface, reader.read_any(selection.mask, location / "mask"), location) >= 0.5
    chosen = np.ones(len(surface.triangles), bool)
    for key, meets in conditions.items():
        if not (chosen := chosen & meets).any():
            low, high = (corner.round(2).tolist() for corner in (surface.positions.min(0), surface.positions.max(0)))
            hint = f" The meshes reach from {low} to {high}." if key == "box" else ""
            raise (location / key).error(f"no triangle is left once `{key}` is applied.{hint}")
    if selection.piece is None:
        return chosen
    pieces, wanted = surface.pieces(chosen), np.atleast_1d(selection.piece)
    if wanted.max() > pieces.max(initial=0):
        count = counted(int(pieces.max(initial=0)), "piece")
        raise (location / "piece").error(f"choose among {count}, counted from 1; not {wanted.tolist()}.")
    return np.isin(pieces, wanted)


def _with_material(surface: RestSurface, selection: Selection, location: Location) -> Bools:
    names, fits = surface.material_names, np.zeros(len(surface.segments), bool)
    for index, pattern in enumerate(selection.material):
        if not any(own := [matches(name, pattern) for name in names]):
            raise (location / index).error(
                f"no material of these meshes matches {pattern!r}. {suggest(pattern, names)}"
            )
        fits |= own
    return np.asarray(fits[surface.segment_numbers])


def _mask_values(surface: RestSurface, image: object, location: Location) -> Floats:
    """The brightness of an image at the middle of each triangle, from 0 to 1. What is transparent counts as black."""
    from regalia.model.pixels import decoded

    if not isinstance(image, Image) or image.mime_type == "image/ktx2":
        raise (location / "mask").error("a mask is an image, such as a PNG.")
    uvs = [segment.attributes.get("TEXCOORD_0") for _, segment, _ in surface.segments]
    if all(each is None for each in uvs):
        raise (location / "mask").error("these meshes have no texture coordinates. Select by another key.")
    filled = [
        np.full((len(segment.positions), 2), np.nan) if each is None else each
        for each, (_, segment, _) in zip(uvs, surface.segments, strict=True)
    ]
    middles = np.concatenate(filled)[surface.triangles].mean(1)
    pixels = np.asarray(decoded(image).convert("LA"))
    rows, columns = (np.floor(np.nan_to_num(middles[:, ::-1]) * pixels.shape[:2]).astype(int) % pixels.shape[:2]).T
    return np.asarray((pixels[rows, columns] / 255).prod(1) * np.isfinite(middles[:, 0]))


def refuse_body_parts(own: RestSurface, moves: Bools, roles: Mapping[str, int], location: Location) -> None:
    """A limb or a face would melt as cloth. `moves` says which triangles of the cloth's meshes would swing."""
    model, meshes = own.model, list(dict.fromkeys(mesh for mesh, _, _ in own.segments))
    humanoid = find_humanoid(model, roles)
    if humanoid:  # What has no weight on a limb or the head, such as a cape on the chest, cannot be either.
        tops = [node for role, node in humanoid.roles.items() if role == "head" or "Upper" in role]
        if not own.weight_on({below for top in tops for below in model.subtree(top)})[moves].any():
            return
    # Where the cloth is skinned, a rigid mesh is something that is worn, such as a helmet.
    is_skinned = any(model.nodes[mesh].skin for mesh in meshes)
    others = [
        n for n, node in enumerate(model.nodes) if node.geometry and n not in meshes and (node.skin or not is_skinned)
    ]
    whole = RestSurface(model, meshes + others)
    is_moved = np.pad(moves, (0, len(whole.triangles) - len(moves)))
    if taken := [part for part in body_parts(whole, humanoid) if part.is_among(is_moved)]:
        skin = np.isin(np.arange(len(moves)), np.concatenate([part.seen for part in taken]))
        remedy = f"Narrow it with `select`, {_advice(own, skin)}. `regalia init` finds what hangs, and selects that."
        remedy = "Erase the paint there, or pin it." if location.key == "paint" else remedy
        names = " and ".join(part.name for part in taken[:2])
        raise location.error(f"this cloth takes in {names}, which would melt. {remedy}")


def _advice(surface: RestSurface, skin: Bools) -> str:
    """The ways to leave out the triangles that were found to be `skin`."""
    names = np.array(surface.material_names)[surface.segment_numbers]
    if materials := [name for name in dict.fromkeys(names.tolist()) if name and name not in names[skin]]:
        example = f'`select = {{ material = "{materials[0]}" }}`'
        return f"such as {example}; the materials that are clear of it are {listing(materials)}"
    pieces = surface.pieces(np.ones(len(skin), bool))
    if len(clear := np.setdiff1d(pieces, pieces[skin])):
        largest = clear[np.bincount(pieces, surface.areas)[clear].argmax()]
        return f"such as `select = {{ piece = {largest} }}`, the largest piece that is clear of it"
    return "by a `box`, a `joint` or a `mask`"
