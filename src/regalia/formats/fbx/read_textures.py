"""The textures of an FBX file: their images, embedded or found on disk, and how they lie on a mesh."""

import base64
import binascii
import math
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from regalia.formats.fbx import codes
from regalia.formats.fbx.document import Document, Object
from regalia.formats.files import Files, locate
from regalia.formats.images import load_image, read_image
from regalia.model import Image, Texture

#: A texture that was painted in some other format is often shipped in one of these.
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".tif", ".dds")


def _paths(source: Object) -> list[str]:
    """Those that a texture or its video names, the relative one first."""
    names = (source.record.child(key).text() for key in ("RelativeFilename", "FileName", "Filename"))
    return [name.replace("\\", "/") for name in names if name]


def _content(video: Object) -> bytes:
    """In a text file it is base64, in one or more parts."""
    parts = (each for each in video.record.child("Content").values if isinstance(each, bytes | str))
    try:
        return b"".join(part if isinstance(part, bytes) else base64.b64decode(part) for part in parts)
    except (binascii.Error, ValueError):
        return b""


class Textures:
    """A texture whose image is missing or unreadable is left out, and counted."""

    def __init__(self, document: Document, files: Files) -> None:
        self._document, self._files = document, files
        self._images: dict[object, Image | None] = {}
        # Where several videos have one path, only one of them holds the bytes.
        self._embedded = {
            path: video
            for video in document.all("Video")
            if any(video.record.child("Content").values)
            for path in _paths(video)
        }

    def read(self, source: Object, uv_sets: Sequence[str]) -> Texture | None:
        if source.kind == "LayeredTexture":
            layers = source.sources("Texture")
            self._document.report.left_out["upper layers of textures"] += len(layers[1:])
            return self.read(layers[0], uv_sets) if layers else None
        # 3ds Max wraps a normal map in a texture that has no file of its own.
        inner = [each for each, _ in source.inputs("Texture")]
        source = inner[0] if inner and not _paths(source) else source
        if not (image := self._image(source)):
            return None
        name = source.text("UVSet")
        sampler = {
            key: codes.CLAMP for key, axis in (("wrapS", "U"), ("wrapT", "V")) if source.number(f"WrapMode{axis}", 0)
        }
        transform = _transform(source)
        options = {"extensions": {"KHR_texture_transform": transform}} if transform else {}
        return Texture(image, uv_sets.index(name) if name in uv_sets else 0, sampler, options)

    def _image(self, texture: Object) -> Image | None:
        videos = texture.sources("Video")
        paths = tuple(dict.fromkeys(path for each in (texture, *videos) for path in _paths(each)))
        holders = [each for each in videos if any(each.record.child("Content").values)]
        holders += [self._embedded[path] for path in paths if path in self._embedded]
        if (key := holders[0] if holders else paths) not in self._images:
            label = PureWindowsPath(paths[0]).name if paths else texture.name
            image = read_image(_content(holders[0]), PureWindowsPath(label).stem) if holders else None
            self._images[key] = image or next(filter(None, map(self._loaded, self._candidates(paths))), None)
            if self._images[key] is None:
                self._document.report.miss("texture", label)
        return self._images[key]

    def _loaded(self, path: Path | None) -> Image | None:
        if path not in self._images:
            self._images[path] = load_image(self._files, path)
        return self._images[path]

    def _candidates(self, paths: Sequence[str]) -> Iterator[Path | None]:
        """The likeliest first: each path as written, then ever less of its end, and then its name under any root."""
        model, folder = self._document.path, self._document.path.parent
        for path in paths:
            yield self._files.find(folder, path)
        for parts in (path.split("/") for path in paths):
            for count in (3, 2, 1):
                yield locate(folder, "/".join(filter(None, parts[-count:])))
            yield locate(folder, f"{model.stem}.fbm/{parts[-1]}")
        names = dict.fromkeys(path.rpartition("/")[2] for path in paths)
        yield self._files.search(names)
        yield self._files.search(PureWindowsPath(name).stem + suffix for name in names for suffix in _SUFFIXES)


def _transform(texture: Object) -> dict[str, Any]:
    """The keys of KHR_texture_transform, or none. FBX's V runs up the image, and glTF's down."""
    (across, up, _), (_, _, degrees) = texture.numbers("Translation", (0, 0, 0)), texture.numbers("Rotation", (0, 0, 0))
    width, height, _ = texture.numbers("Scaling", (1, 1, 1))
    if (across, up, degrees, width, height) == (0, 0, 0, 1, 1):
        return {}
    angle = math.radians(degrees)
    offset = [across - height * math.sin(angle), 1 - up - height * math.cos(angle)]
    return {"offset": offset, "rotation": angle, "scale": [width, height]}
