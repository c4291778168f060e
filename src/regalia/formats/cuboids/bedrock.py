"""Minecraft Bedrock's `.geo.json` and `.animation.json`, each with what its resource pack adds to it."""

from collections.abc import Sequence
from typing import NamedTuple

from regalia.formats.cuboids.animator import Animator, FirstModel
from regalia.formats.cuboids.bedrock_animations import read_clips
from regalia.formats.cuboids.bedrock_geometry import Geometry, build_bones, geometries, pick_geometry
from regalia.formats.cuboids.bones import Bones
from regalia.formats.cuboids.faults import dispensable
from regalia.formats.cuboids.packs import Entity, Pack
from regalia.formats.cuboids.surfaces import Surface
from regalia.formats.cuboids.variables import Script
from regalia.formats.files import Files
from regalia.formats.images import image_size, load_image
from regalia.formats.input_file import InputFile
from regalia.formats.json_text import JsonFile
from regalia.model import Clip, Model

#: In the order in which the game tries them.
_IMAGE_ENDINGS = (".tga", ".png", ".jpg", ".jpeg", "")


class _Body(NamedTuple):
    bones: Bones
    entity: Entity | None
    scripts: Sequence[Script]


def read_geometry(source: InputFile) -> Model:
    """One geometry of a file, with the texture and the animations of its entity, or else of the file's name."""
    file, pack = source.json, Pack(source.json, source.files)
    bones, entity, scripts = _body(file, pack, source.files, source.options.meshes)
    animator, clips = Animator(file, bones, source.options.values, scripts), list[Clip]()
    reports = [file, entity.file] if entity else [file]
    for other, names in _animations(file, pack, entity):
        clips += read_clips(other, names, bones, animator)
        reports.append(other)
    if entity:
        entity.count_losses()
    model = bones.model(clips, animator.finish())
    for report in reports:
        report.issue_warnings()
    source.state(FirstModel).offer(bones, scripts)
    return model


def read_animations(source: InputFile) -> Model:
    """Animations, on the bones of the model that was read before them, or else of the geometry of their name."""
    file, first = source.json, source.state(FirstModel)
    bones, scripts, reports = first.bones, first.scripts, [file]
    if bones is None:
        pack = Pack(file, source.files)
        if (path := pack.namesake([".geo.json"])) is None:
            raise file.error(
                "these animations add to the bones of a model. Give this file as --clips, with that model."
            )
        geometry = pack.open(path)
        bones, entity, scripts = _body(geometry, Pack(geometry, source.files), source.files, ())
        reports += [geometry, entity.file] if entity else [geometry]
    animator = Animator(file, bones, source.options.values, scripts)
    clips = read_clips(file, file.child("animations").values, bones, animator)
    model = bones.model(clips, animator.finish())
    for report in reports:
        report.issue_warnings()
    return model


def _body(file: JsonFile, pack: Pack, files: Files, picked: tuple[str, ...]) -> _Body:
    def elsewhere(name: str) -> Geometry | None:
        for other in pack.mentioning(["models"], [name]):
            with dispensable(file, "a file of the pack"):
                if found := geometries(other).get(name):
                    return found
        return None

    geometry = pick_geometry(file, picked, elsewhere)
    entity = pack.entity(geometry.name)
    bones = build_bones(file, geometry.bones, _surface(file, pack, files, geometry, entity))
    return _Body(bones, entity, entity.scripts() if entity else ())


def _surface(file: JsonFile, pack: Pack, files: Files, geometry: Geometry, entity: Entity | None) -> Surface:
    stem, image = file.path.name.partition(".")[0], None
    if entity and entity.texture:
        found = (load_image(files, pack.find(entity.texture + ending)) for ending in _IMAGE_ENDINGS)
        if (image := next(filter(None, found), None)) is None:
            entity.file.miss("texture", entity.texture)
        has_set = bool(pack.find(f"{entity.texture}.texture_set.json"))
        entity.file.left_out["the normal, height and MER maps of a texture set"] += has_set
    image = image or load_image(files, pack.namesake([".png", ".tga"]))
    if image is None and not (entity and entity.texture):
        file.miss("texture", f"{stem}.png")
    if image and not geometry.has_texture_size and image_size(image) != tuple(geometry.texture_size):
        file.repaired["a texture size that is not given, for which 64 stands in"] += 1
    alpha, double_sided = entity.material() if entity else ("blend", True)
    return Surface(stem, image, geometry.texture_size, alpha=alpha, double_sided=double_sided)


def _animations(file: JsonFile, pack: Pack, entity: Entity | None) -> list[tuple[JsonFile, list[str]]]:
    """Each file with the names to take from it: all of the geometry's namesake, and then the rest of the entity's."""
    found = []
    if path := pack.namesake([".animation.json", ".animations.json"]):
        with dispensable(file, "its animations"):
            namesake = pack.open(path)
            found.append((namesake, list(namesake.child("animations").values)))
    taken = {name.lower() for _, names in found for name in names}
    wanted = {name.lower(): name for name in (entity.animations if entity else ()) if name.lower() not in taken}
    for other in pack.mentioning(["animations"], list(wanted)):
        with dispensable(file, "a file of the pack"):
            if names := [name for name in other.child("animations").values if wanted.pop(name.lower(), None)]:
                found.append((other, names))
    if entity:
        for name in wanted.values():
            entity.file.miss("animation", name)
    return found
