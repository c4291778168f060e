"""The attachments that keep pendula's pivots out of lozenges. A pendulum can only turn about its own."""

import glob
import re
from collections.abc import Collection, Sequence

from regalia.definition import Attachment, ChainAttachment, JointAttachment, Projection, Ramp, RowAttachment
from regalia.definition.attachments import Hanging
from regalia.model import Model
from regalia.model.names import words
from regalia.rig.setup import Driver


def projections_for(
    model: Model, attachment: Attachment, drivers: Sequence[Driver], nodes: Collection[int], collide: Sequence[str]
) -> list[JointAttachment | RowAttachment]:
    """What goes ahead of an attachment, for those of its `drivers` whose `nodes` a lozenge would swallow.

    A chain gets one for each such joint. A grid gets one row for all of its joints, since a single one that gave way
    would leave its neighbours behind. A socket gets none, as its joint is the body's.
    """
    chosen = [driver for driver in drivers if driver.node in nodes]
    if not chosen or not isinstance(attachment, Hanging):
        return []
    if isinstance(attachment, ChainAttachment):
        return [
            JointAttachment(
                name="_".join([*words(model.nodes[driver.node].name), "pivot"]),
                joint=model.unique_name(driver.node),
                projection=Projection(radius=round(driver.radius, 4), collide=collide),
                weight=attachment.weight,
            )
            for driver in chosen
        ]
    if isinstance(attachment, RowAttachment):
        pattern = attachment.joint
    else:  # Assembly makes a cloth's joints before any row looks for them, wherever the two are in the list.
        pattern = re.sub(r"\d+$", "*", glob.escape(model.nodes[drivers[0].node].name))
    by_depth = sorted(drivers, key=lambda driver: driver.fraction)
    root, tip = round(by_depth[0].radius, 4), round(by_depth[-1].radius, 4)
    projection = Projection(radius=root if root == tip else Ramp(root, tip), collide=collide)
    return [
        RowAttachment(name=f"{attachment.name}_pivots", joint=pattern, projection=projection, weight=attachment.weight)
    ]
