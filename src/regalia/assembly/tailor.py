"""The stage of assembly that turns meshes, or parts of them, into cloth."""

from collections.abc import Sequence

from regalia.assembly.cloth import rig_cloth
from regalia.assembly.cutting import cut_out
from regalia.assembly.draft import Draft
from regalia.assembly.painting import Canvas, changes_selection
from regalia.assembly.reader import Reader
from regalia.assembly.selection import selected
from regalia.assembly.stages import skipping_missing
from regalia.definition import Location
from regalia.definition.attachments import ClothShape
from regalia.geometry.rest_surface import RestSurface

Cloths = Sequence[tuple[ClothShape, Location]]


def mesh_patterns(mesh: str | Sequence[str] | None) -> list[str]:
    """An attachment's `mesh` as a list."""
    return [mesh] if isinstance(mesh, str) else list(mesh or ())


def tailor(reader: Reader, dressed: Draft, cloths: Cloths, *, lenient: bool) -> Draft:
    draft = dressed.copy()
    with draft.showing(pattern for shape, _ in cloths for pattern in mesh_patterns(shape.mesh)):
        _add_cloths(draft, reader, cloths, lenient)
    return draft


def _is_part(shape: ClothShape) -> bool:
    return bool(shape.select) or changes_selection(shape.paint)


def _add_cloths(draft: Draft, reader: Reader, cloths: Cloths, lenient: bool) -> None:
    """All selections are made before any mesh changes, so that each counts the pieces that the file has."""
    meshes = {shape.name: draft.find_meshes(shape.mesh, at / "mesh") for shape, at in cloths}
    whole = {mesh: shape.name for shape, _ in cloths if not _is_part(shape) for mesh in meshes[shape.name]}
    whole |= {mesh: cloth.attachment for cloth in draft.cloths for mesh in cloth.meshes}
    selections = {}
    for shape, at in cloths:
        if not shape.select and not shape.paint:
            continue
        with skipping_missing(lenient):
            surface, blamed = RestSurface(draft.tree.model(), meshes[shape.name]), "select" if shape.select else "paint"
            canvas = Canvas(surface)
            chosen = selected(surface, shape.select, draft.tree, reader, at / "select") if shape.select else None
            chosen = canvas.painted(chosen, shape.paint).is_cloth
            canvas.warn_of_misses(shape.paint, at / "paint")
            if shape.paint and not chosen.any():
                raise (at / "paint").error(
                    "no triangle is painted as cloth. If the mesh has been moved or scaled, paint it again."
                )
            if _is_part(shape):
                if shared := whole.keys() & set(surface.meshes[chosen].tolist()):
                    raise (at / blamed).error(
                        f"the cloth {whole[min(shared)]!r} has this mesh. Give both a `select`, in one definition."
                    )
                selections[shape.name] = surface, chosen, at / blamed
    cuttings = dict(zip(selections, cut_out(draft.tree, list(selections.values())), strict=True))
    for shape, at in cloths:
        with skipping_missing(lenient):
            if not _is_part(shape) or shape.name in cuttings:
                cloth, rows = rig_cloth(
                    draft.tree, shape, meshes[shape.name], cuttings.get(shape.name), draft.roles, at
                )
                draft.cloths.append(cloth)
                draft.cloth_rows[shape.name] = rows
