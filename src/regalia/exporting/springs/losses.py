"""What spring bones cannot do of all that a rig asks, in words for the user."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from regalia.errors import listing
from regalia.exporting.springs.engines import Engine
from regalia.model import Model
from regalia.model.keyed import animated_nodes
from regalia.model.spring_bones import SpringBone
from regalia.rig import Rig
from regalia.rig.setup import Driver


def _named(drivers: Sequence[Driver]) -> str:
    return listing(dict.fromkeys(driver.attachment for driver in drivers), 2)


def simplified(rig: Rig, fitted: Sequence[Driver], engine: Engine) -> list[str]:
    """What some pendula lose in becoming spring bones: phrases such as "limits ('cape')"."""
    setup, nodes = rig.setup, {driver.node for driver in fitted}
    linked = {setup.drivers[member] for row in setup.rows if row.relax and row.links for member in row.members}
    shifted = {driver.node for driver in setup.drivers if driver.kind != "pendulum" and driver.contacts}
    keyed = set() if engine.follows_keys else animated_nodes(rig.model, nodes)
    features: dict[str, Callable[[Driver], object]] = {
        "sideways links": lambda each: each in linked,
        "limits": lambda each: each.angle < 179 or each.limit not in ("cone", "hinge" * engine.has_hinges),
        "collisions above the tip": lambda each: each.contacts and not each.tip_only,
        "the corners of boxes": lambda each: any(
            setup.lozenges[index].node >= 0 and np.count_nonzero(setup.lozenges[index].size) > 1
            for index in each.contacts
        ),
        "projections": lambda each: each.node in shifted,
        "turbulence": lambda each: each.turbulence,
        "targets": lambda each: not np.allclose(each.target, each.rod),
        "offsets of redirected joints": lambda each: each.translation.any() or abs(each.rotation[3]) < 1 - 1e-6,
        "weights by clip": lambda each: isinstance(each.weight, Mapping),
        "keys": lambda each: each.node in keyed,
    }
    found = {feature: [driver for driver in fitted if has(driver)] for feature, has in features.items()}
    by_owners: dict[str, list[str]] = {}
    for feature, drivers in found.items():
        if drivers:
            by_owners.setdefault(_named(drivers), []).append(feature)
    return [f"{', '.join(lost)} ({owners})" for owners, lost in by_owners.items()]


def of_vrm(model: Model, exact: Sequence[SpringBone], rough: Iterable[SpringBone]) -> str:
    """What only VRM has, among some bones. The limits of those that were fitted are named by `simplified`."""
    centres = {bone.centre for bone in (*exact, *rough) if bone.centre >= 0}
    moving = {node for node in centres if animated_nodes(model, [node, *model.ancestors(node)])}
    found = {
        "limits": [bone.name for bone in exact if bone.limit],
        "centres that the clips move": [bone.name for bone in (*exact, *rough) if bone.centre in moving],
    }
    return "; ".join(f"{what} ({listing(dict.fromkeys(names), 2)})" for what, names in found.items() if names)


def unmoved(rig: Rig, swinging: Collection[int], held: Collection[int]) -> list[str]:
    """The simulations that no spring bone stands for. `held` are the nodes that may not have one."""
    left = [driver for driver in rig.setup.drivers if driver.node not in swinging and driver.weight != 0]
    kinds = {
        "springs that shift a part": [each for each in left if each.kind == "spring"],
        "projections": [each for each in left if each.kind == "projection" and each.contacts],
        "pendula on the humanoid's own joints": [
            each for each in left if each.kind == "pendulum" and each.node in held
        ],
    }
    phrases = [f"{kind} ({_named(drivers)})" for kind, drivers in kinds.items() if drivers]
    faces = [rig.model.nodes[face.node].socket or rig.model.nodes[face.node].name for face in rig.setup.faces]
    return phrases + [f"sockets that follow a face ({listing(faces, 4)})"] * bool(faces)
