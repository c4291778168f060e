"""Arithmetic that users write in files: Molang. Values are arrays, so a whole clip is one evaluation.

Names ignore case, angles are in degrees, and whatever is not finite is zero. The length and depth of a text and the
turns of its loops are bounded, so its work is too.
"""

from regalia.model.molang.expression import Expression
from regalia.model.molang.parser import full_name

__all__ = ["Expression", "full_name"]
