"""Spring bones that move as much like Regalia's rods as they can, for VRM and Godot. See `docs/spring-bones.md`."""
