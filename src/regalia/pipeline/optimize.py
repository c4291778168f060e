"""A model that is ready to ship."""

import dataclasses
from typing import NamedTuple

from regalia.definition import Location
from regalia.definition.kinds import Number
from regalia.formats.gltf.packing import load_encoder
from regalia.model import Model
from regalia.model.units import body_size
from regalia.model.validate import checked_model
from regalia.optimizing.savings import Savings, counts_of

#: Millimetres; and the fraction of its size that a smaller model is allowed instead.
_TOLERANCE, _OF_SIZE = 2.0, 1e-3
#: The shares of the tolerance that go to merging, to rounding positions for compression, and to morphs and weights.
#: Keys have the rest.
_FOR_MERGING, _FOR_POSITIONS, _FOR_MORPHS = 0.02, 0.06, 0.03


class Optimized(NamedTuple):
    """The result of `optimize`."""

    #: `write` stores it packed.
    model: Model
    savings: Savings


def check_options(tolerance: float | None, meshopt: bool) -> None:
    """Refuse what `optimize` would, before a bake is spent on it."""
    if tolerance is not None:
        Number(0.01, 1e6, "mm").read(tolerance, Location(label="options") / "tolerance")
    if meshopt:
        load_encoder()


def optimize(model: Model, *, tolerance: float | None = None, meshopt: bool = False) -> Optimized:
    """Merge meshes, keep four weights a vertex, remove the keys, tracks and joints that do not show, and pack the rest.

    `tolerance` is how many millimetres a vertex may move: 2, or a thousandth of a smaller model's size. With
    `meshopt`, a glTF file is also compressed, and needs the extension EXT_meshopt_compression.
    """
    from regalia.optimizing import error, keys, merging, ordering, pruning, vertices  # They need compiled code.

    check_options(tolerance, meshopt)
    size = body_size(checked_model(model)) or 1.0
    tolerance = min(_TOLERANCE, 1000 * _OF_SIZE * size) if tolerance is None else float(tolerance)
    metres = tolerance / 1000
    exact = pruning.pruned(*merging.merged(model, _FOR_MERGING * min(metres / size, _OF_SIZE)))
    lossy = vertices.with_packed_vertices(exact, _FOR_POSITIONS * metres if meshopt else None)
    for_keys = metres * (1 - _FOR_MERGING - _FOR_MORPHS - _FOR_POSITIONS * meshopt)
    reach = error.Reach(lossy, size)
    lossy = dataclasses.replace(lossy, clips=tuple(keys.reduced(lossy, clip, reach, for_keys) for clip in lossy.clips))
    result = dataclasses.replace(ordering.ordered(lossy), packing="meshopt" if meshopt else "packed")
    return Optimized(
        result, Savings(counts_of(model), counts_of(result), tolerance, 1000 * error.largest_error(exact, lossy))
    )
