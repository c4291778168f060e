"""Which joints of a rig are its hips, arms, legs and so on. Roles have VRM 1.0's names, such as `leftUpperArm`."""

from regalia.model.humanoid.finding import find_humanoid
from regalia.model.humanoid.hints import side_of, vocabulary
from regalia.model.humanoid.roles import ARM, FINGERS, LEG, NEEDED, ROLES, SIDES, Humanoid

__all__ = ["ARM", "FINGERS", "LEG", "NEEDED", "ROLES", "SIDES", "Humanoid", "find_humanoid", "side_of", "vocabulary"]
