"""The simplest `mesh` and `select` that stand for a garment."""

import glob
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regalia.autorig.garments import Garment
from regalia.definition import Box, Selection
from regalia.geometry.rest_surface import RestSurface
from regalia.maths.arrays import Bools, Ints

#: A selection will do if it differs from the garment by this fraction of its area, in what hangs.
_CLOSE = 0.03


class Selected(NamedTuple):
    meshes: list[int]
    #: None for all of them.
    selection: Selection | None
    #: The triangles of the figure that it takes.
    triangles: Bools


def select(garment: Garment, is_taken: Bools) -> Selected:
    """`is_taken` marks the triangles that the figure's other cloths have, or will have."""
    region, whole = garment.region, garment.region.figure.surface
    meshes = np.unique(whole.meshes[region.triangles]).tolist()
    surface, is_own = RestSurface(whole.model, meshes), np.isin(whole.meshes, meshes)
    wanted = region.mask[is_own]
    # What lies above the pins may come along, since it stays put. But the pins hold only so much of a cloth's height.
    pins = region.top if garment.attached is None else garment.attached
    heights, taken = surface.centres[:, 1], is_taken[is_own]
    matters = (heights <= min(pins, heights[wanted].max())) | (heights > pins + (pins - region.hem)) | taken

    def faults(candidate: tuple[Selection | None, Bools]) -> tuple[bool, float]:
        """Whether it takes from another cloth, and how far it is off. Of those that are close, the first wins."""
        error = surface.areas[(candidate[1] != wanted) & matters].sum() / surface.areas[wanted].sum()
        return bool((candidate[1] & taken).any()), max(float(error), _CLOSE)

    selection, chosen = min(_candidates(surface, wanted), key=faults)
    triangles = np.zeros(len(is_own), bool)
    triangles[is_own] = chosen
    return Selected(meshes, selection, triangles)


def _candidates(surface: RestSurface, wanted: Bools) -> Iterator[tuple[Selection | None, Bools]]:
    """The simplest first."""
    everything = np.ones(len(wanted), bool)
    yield None, everything
    names = np.array(surface.material_names)[surface.segment_numbers]
    if all(materials := list(dict.fromkeys(names[wanted].tolist()))):
        yield Selection(material=tuple(map(glob.escape, materials))), np.isin(names, materials)
    pieces = surface.pieces(everything)
    yield Selection(piece=_listed(pieces[wanted])), np.isin(pieces, pieces[wanted])

    low, high = (
        np.round(each, 4) for each in (surface.centres[wanted].min(0) - 1e-4, surface.centres[wanted].max(0) + 1e-4)
    )
    box = Box(low=tuple(low.tolist()), high=tuple(high.tolist()))
    is_in_box = ((low <= surface.centres) & (surface.centres <= high)).all(1)
    yield Selection(box=box), is_in_box
    pieces = surface.pieces(is_in_box)
    yield Selection(box=box, piece=_listed(pieces[wanted])), np.isin(pieces, pieces[wanted])


def _listed(pieces: Ints) -> int | tuple[int, ...]:
    numbers = np.unique(pieces).tolist()
    return tuple(numbers) if numbers[1:] else int(numbers[0])
