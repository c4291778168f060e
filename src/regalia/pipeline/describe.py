"""What `inspect` reports."""

from collections.abc import Iterator
from typing import Any

from regalia.definition.kinds import plain
from regalia.geometry.mesh import Mesh
from regalia.model import Geometry, Model
from regalia.model.humanoid import find_humanoid
from regalia.model.humanoid.reference_pose import find_reference
from regalia.model.mesh_names import mesh_names
from regalia.runtime.character import Character, rig_of


def describe(character: Character) -> dict[str, Any]:
    """A character's nodes, meshes, materials, sockets, clips and attachments, as plain values."""
    rig, model = rig_of(character), character.model
    materials = {material: None for node in model.nodes for material in node.materials if material}
    humanoid = find_humanoid(model, rig.roles)
    simulated: dict[str, list[str]] = {}
    for driver in rig.setup.drivers:
        simulated.setdefault(driver.attachment, []).append(model.nodes[driver.node].name)
    return {
        "name": model.name,
        "copyright": model.copyright,
        "licence": dict(model.licence),
        "part_licences": list(map(dict, model.part_licences)),
        "roles": {role: model.nodes[node].name for role, node in humanoid.roles.items()} if humanoid else {},
        "role_reasons": dict(humanoid.reasons) if humanoid else {},
        "reference_pose": find_reference(model, humanoid).evidence if humanoid else None,
        "controls": {name: list(control.value) for name, control in model.controls.items()},
        "joints": character.joints,
        "nodes": [
            {"name": node.name, "parent": node.parent, "kinds": _kinds(model, index)}
            for index, node in enumerate(model.nodes)
        ],
        "meshes": list(_meshes(model)),
        "materials": [
            {
                "name": material.name,
                "alpha": material.alpha_mode.lower(),
                "double_sided": material.double_sided,
                "textures": [texture.image.name for texture in reversed(material.textures())],
                "extensions": list(material.extensions),
            }
            for material in materials
        ],
        "sockets": [
            {
                "name": node.socket,
                "joint": model.nodes[node.parent].name if node.parent >= 0 else None,
                "holds": [model.nodes[child].name for child in model.children[index]],
            }
            for index, node in enumerate(model.nodes)
            if node.socket
        ],
        "clips": [
            {"name": clip.name, "start": clip.start, "end": clip.end, "tracks": len(clip.tracks)}
            for clip in model.clips
        ],
        "attachments": [
            plain(item) | {"simulates": simulated.get(item.name, [])}
            for item in (*model.attachments, *rig.definition.attachments)
        ],
        "loose_matches": {name: dict(pairs) for name, pairs in rig.loose_matches.items()},
    }


def _meshes(model: Model) -> Iterator[dict[str, Any]]:
    objects: dict[Geometry, tuple[int, int]] = {}
    names = mesh_names(model.nodes)
    for index, node in enumerate(model.nodes):
        if not (geometry := node.geometry):
            continue
        if geometry not in objects:
            objects[geometry] = len(objects), int(Mesh(model, index).surface_index.max(initial=-1)) + 1
        yield {
            "name": names[index],
            "object": objects[geometry][0],
            "vertices": geometry.levels[0].vertex_count,
            "triangles": geometry.levels[0].triangle_count,
            "levels": [{"triangles": level.triangle_count, "error": level.error} for level in geometry.levels],
            "surfaces": objects[geometry][1],
            "draw_calls": len(geometry.segments),
            "collision_triangles": len(geometry.collision.triangles) if geometry.collision else 0,
            "weights": max(
                (s.joints.shape[1] for s in geometry.segments if s.joints is not None and node.skin), default=0
            ),
            "morph_targets": len(geometry.weights),
            "materials": list(dict.fromkeys(material.name for _, material in node.painted() if material)),
        }


def _kinds(model: Model, index: int) -> list[str]:
    node = model.nodes[index]
    held = {
        "joint": index in model.joints,
        "mesh": node.geometry,
        "socket": node.socket,
        "light": node.light,
        "camera": node.camera,
    }
    return [role for role, present in held.items() if present]
