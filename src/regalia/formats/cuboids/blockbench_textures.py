"""The textures of a `.bbmodel`, and which one each face has."""

import base64
import binascii
import math
from pathlib import PureWindowsPath

import numpy as np

from regalia.formats.cuboids.surfaces import Surface
from regalia.formats.files import Files
from regalia.formats.images import image_size, load_image, read_image
from regalia.formats.json_text import Entry, JsonFile, is_index
from regalia.model import Image

#: In these kinds of project, a face that names no texture has none. In the others it has the default one.
_TEXTURED_BY_FACE = ("free", "java_block")
#: In these, a texture that is marked as the default covers the whole model, whatever its faces name.
_WITH_ONE_TEXTURE = ("bedrock", "bedrock_old", "modded_entity", "skin")
#: In these, an image that is taller than its UVs is a strip of frames.
_WITH_FRAMES = ("free", "java_block", "bedrock", "bedrock_block")


class Textures:
    def __init__(self, file: JsonFile, files: Files) -> None:
        self._file, self._files, self._kind = file, files, file.child("meta").values.get("model_format")
        self._size = np.array([file.child("resolution").number(side, 16) for side in ("width", "height")]).clip(1e-3)
        entries = file.children("textures")
        self._surfaces = list(map(self._surface, entries))
        self._by_uuid = {
            str(entry.values.get("uuid")): each for entry, each in zip(entries, self._surfaces, strict=True)
        }
        self._default = Surface("untextured", None, self._size)
        marked = [each for e, each in zip(entries, self._surfaces, strict=True) if e.values.get("use_as_default")]
        if entries and self._kind not in _TEXTURED_BY_FACE:
            self._default = (marked or self._surfaces)[0]
        is_single = self._kind in _WITH_ONE_TEXTURE and not file.values.get("multi_file_ruleset")
        self._only = marked[0] if marked and is_single else None

    def _image(self, entry: Entry) -> Image | None:
        try:
            image = read_image(base64.b64decode(entry.get("source", str, "").partition(",")[2] + "=="), entry.name)
        except (binascii.Error, ValueError):
            image = None
        # The path is from the file's folder; older versions wrote it from the file itself, as if that were one.
        # The whole path is one on the author's machine, so only its last part is tried.
        written, last = entry.get("relative_path", str, ""), PureWindowsPath(entry.get("path", str, "")).name
        for reference in filter(None, (written, written.removeprefix("../"), entry.name, last)):
            image = image or load_image(self._files, self._files.find(self._file.path.parent, reference))
        if image is None:
            self._file.miss("texture", entry.name)
        return image

    def _surface(self, entry: Entry) -> Surface:
        image, size, left_out = self._image(entry), self._size, self._file.left_out
        if self._kind == "free" or self._file.values.get("multi_file_ruleset"):
            size = np.array([entry.number("uv_width", size[0]), entry.number("uv_height", size[1])]).clip(1e-3)
        if image and self._kind in _WITH_FRAMES:
            width, height = image_size(image)
            if (frames := math.ceil(height / width * size[0] / size[1] - 0.05)) > 1:
                left_out["all but the first frame of animated textures"] += 1
                size = size * [1, frames]
        mode = entry.values.get("render_mode")
        if mode in ("additive", "layered"):
            left_out[f"the render mode {mode!r} of textures"] += 1
        left_out["normal, height and MER maps"] += entry.values.get("pbr_channel") not in (None, "color")
        return Surface(
            entry.name.removesuffix(".png"),
            image,
            size,
            alpha="cut glow" if mode == "emissive" else "blend",
            double_sided=entry.values.get("render_sides") != "front",
            repeats=entry.values.get("wrap_mode") == "repeat",
        )

    def named_by(self, owner: Entry) -> Surface | None:
        """The one that a face or a group names, by its number or its id."""
        reference = owner.values.get("texture")
        if is_index(reference, self._surfaces):
            return self._surfaces[int(owner.values["texture"])]
        return self._by_uuid.get(reference) if isinstance(reference, str) else None

    def of(self, face: Entry, of_group: Surface | None) -> Surface | None:
        """None if the face is not drawn."""
        reference = face.values.get("texture", False)
        if reference is None or face.values.get("enabled") is False:
            return None
        if (surface := self._only or of_group or self.named_by(face)) is None and reference is not False:
            self._file.repaired["faces that name a texture which the file lacks"] += 1
        tint = face.values.get("tint")
        self._file.left_out["the tint of faces"] += tint is True or (type(tint) in (int, float) and tint != -1)
        return surface or self._default
