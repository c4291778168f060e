"""Changes that `convert` and `bake` make to a whole model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from regalia import geometry
from regalia.definition import Location
from regalia.definition.attachments import UNIT
from regalia.formats.images import with_plain_images
from regalia.model import Model, edit
from regalia.model.levels import levelled, with_mesh_children, without_mesh_children
from regalia.pipeline.optimize import optimize


def scaled(model: Model, factor: float) -> Model:
    """The model at `factor` times its size."""
    return edit.scaled(model, UNIT.read(factor, Location(label="options") / "scale"))


def finished(
    model: Model,
    lods: Sequence[float],
    lod_nodes: bool,
    tangents: bool,
    png: bool = False,
    optimizing: Mapping[str, Any] | None = None,
    report: Callable[[dict[str, Any]], object] = lambda _: None,
) -> Model:
    """The model with the tangents, levels of detail and images that were asked for.

    `optimizing` are the options of `optimize`, or None to go without. `report` gets its savings, as plain values.
    """
    if lods or lod_nodes:
        model = without_mesh_children(model, coarser_too=bool(lods))
    if png:
        model = with_plain_images(model)
    if tangents:
        model = geometry.with_tangents(model)
    if lods:
        model = geometry.with_lods(model, lods)
    if optimizing is not None:
        model, savings = optimize(model, **optimizing)
        report(savings.as_dict())
    return with_mesh_children(model, levelled(model), one_for_each_level=True) if lod_nodes else model
