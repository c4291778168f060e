"""Clips from one humanoid on another, whatever their saved poses, bone axes, facing, units and proportions.

Everything is done with each joint's *change*: its rotation, in the model's space, from the rig's reference pose to its
animated one. A joint of the character takes the change of the source's joint of the same role, after a fixed rotation
that aligns their bones. So limbs point exactly where the source's do, until `planting` bends the legs.
"""

from regalia.assembly.retargeting.retarget import Retargeting

__all__ = ["Retargeting"]
