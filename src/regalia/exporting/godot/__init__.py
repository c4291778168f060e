"""A folder for Godot 4: the bake, its import settings, and a scene in which spring bones move the loose parts."""
