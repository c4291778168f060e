"""From a rig's simulations to spring bones on the model that is to be written."""

import dataclasses
from collections.abc import Collection

import numpy as np

from regalia.definition import LozengeAttachment
from regalia.errors import counted, warn
from regalia.exporting.springs import losses
from regalia.exporting.springs.colliders import as_colliders
from regalia.exporting.springs.engines import Engine
from regalia.exporting.springs.estimate import estimated, steps_as_spring_bone
from regalia.model import Model, Node
from regalia.model.spring_bones import Collider, SpringBone, colliders_of, renumbered_bones
from regalia.model.units import skeleton_size
from regalia.rig import Rig
from regalia.rig.setup import Driver

#: How much of a lozenge may be left out of its colliders, as a fraction of the skeleton's size.
_TOLERANCE = 0.02


def with_spring_bones(model: Model, rig: Rig, engine: Engine, held: Collection[int] = ()) -> Model:
    """A model that was made from a rig, with spring bones for that rig's pendula. A warning says what is lost.

    `held` are nodes of the model that may not swing.
    """
    numbers = matched(rig.model, model)
    in_rig = {node for node, number in enumerate(numbers) if number in held}
    pendula = {
        driver.node: driver
        for driver in rig.setup.drivers
        if driver.kind == "pendulum" and driver.weight != 0 and driver.angle > 0 and numbers[driver.node] >= 0
    }
    exact, rough = _estimates(rig, [driver for node, driver in pendula.items() if node not in in_rig], engine)
    if rough:
        rough = _tuned(rig, rough, engine)
    if not engine.is_vrm and (lost := losses.of_vrm(rig.model, exact, rough.values())):
        warn(f"{model.name!r}: left out what {engine.name}'s spring bones lack: {lost}.")
    if left := losses.unmoved(rig, {bone.node for bone in (*exact, *rough.values())}, in_rig):
        warn(f"{model.name!r}: {engine.name} has no {'; no '.join(left)}. So {engine.fallback}.")
    return _placed(model, rig.model, numbers, [*exact, *rough.values()])


def matched(source: Model, model: Model) -> list[int]:
    """For each node of a source, its namesake in a model that was made from it, or -1. Namesakes go in order."""
    unmatched: dict[str, list[int]] = {}
    for index in reversed(range(len(model.nodes))):
        unmatched.setdefault(model.nodes[index].name, []).append(index)
    return [(unmatched.get(node.name) or [-1]).pop() for node in source.nodes]


def _estimates(rig: Rig, pendula: list[Driver], engine: Engine) -> tuple[list[SpringBone], dict[Driver, SpringBone]]:
    """The bones that already move as their drivers do, and the others. The base's own are as its file had them."""
    model, wind = rig.model, rig.definition.wind
    middle = model.rest_world[[driver.node for driver in pendula], :3, 3].sum(0) / max(len(pendula), 1)
    tolerance = _TOLERANCE * skeleton_size(model)
    shapes = [as_colliders(lozenge, model, middle, tolerance) for lozenge in rig.setup.lozenges]
    originals = {bone.node: bone for bone in model.spring_bones}
    inherited = {attachment.name for attachment in model.attachments}
    first_added = sum(isinstance(attachment, LozengeAttachment) for attachment in model.attachments)

    def is_changed(driver: Driver) -> bool:
        return any(index < first_added and not rig.setup.lozenges[index].is_native for index in driver.contacts)

    def colliders(driver: Driver, first: int = 0) -> tuple[Collider, ...]:
        return tuple(shape for index in driver.contacts if index >= first for shape in shapes[index])

    exact, rough = [], {}
    for driver in pendula:
        bone = estimated(driver, wind, colliders(driver), has_hinges=engine.has_hinges)
        if (original := originals.get(driver.node)) and driver.is_native and driver.attachment in inherited:
            met = colliders(driver) if is_changed(driver) else original.colliders + colliders(driver, first_added)
            original = dataclasses.replace(original, colliders=met)
            if any(wind):
                original = dataclasses.replace(original, gravity=bone.gravity, gravity_direction=bone.gravity_direction)
            exact.append(original)
            continue
        root = [driver.node, *model.ancestors(driver.node)][-1]
        if driver.centre is not None:
            bone = dataclasses.replace(bone, centre=driver.centre if driver.centre >= 0 else root)
        if not steps_as_spring_bone(driver):
            rough[driver] = bone
        else:
            exact.append(bone if driver.air or driver.centre is not None else dataclasses.replace(bone, centre=root))
    return exact, rough


def _tuned(rig: Rig, rough: dict[Driver, SpringBone], engine: Engine) -> dict[Driver, SpringBone]:
    from regalia.exporting.springs.search import tuned  # Only this needs compiled code.

    bones, error, stiff_error = tuned(rig, list(rough.values()), engine)
    lost = "; ".join(losses.simplified(rig, list(rough), engine))
    warn(
        f"{rig.model.name!r}: the tips of {counted(len(bones), 'spring bone')} in {engine.name} are "
        f"{1000 * error:,.0f} mm from Regalia's live motion on average, where stiff ones would be "
        f"{1000 * stiff_error:,.0f} mm." + (f" Lost: {lost}." if lost else "")
    )
    return {driver: bones[driver.node] for driver in rough}


def _placed(model: Model, source: Model, numbers: list[int], bones: list[SpringBone]) -> Model:
    """The model with bones that were made for its source, which may have had another size."""
    if not bones:
        return dataclasses.replace(model, spring_bones=())
    node = bones[0].node
    scale = float(np.cbrt(np.linalg.det(model.rest_world[numbers[node]]) / np.linalg.det(source.rest_world[node])))
    scale = 1.0 if abs(scale - 1) < 1e-6 else scale
    # The floor is on no node, and needs one that no clip moves.
    floor = [Node("floor", scale=(scale,) * 3)] * any(each.node < 0 for each in colliders_of(bones))
    placed = renumbered_bones((bone.scaled(scale) for bone in bones), [*numbers, len(model.nodes)])
    return dataclasses.replace(model, nodes=(*model.nodes, *floor), spring_bones=placed)
