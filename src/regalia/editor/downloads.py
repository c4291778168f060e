"""A bake or an export as one file, for the page to download. Nothing is written to disk."""

import dataclasses
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regalia.errors import RegaliaError, listing
from regalia.exporting.targets import TARGETS
from regalia.formats import registry, writing
from regalia.model import Model
from regalia.offline.progress import Progress
from regalia.pipeline.bake import bake
from regalia.pipeline.export import folder_of
from regalia.pipeline.formats import check_format, for_format
from regalia.pipeline.optimize import optimize
from regalia.runtime.character import Character, rig_of


def formats() -> list[str]:
    """The extensions that a model can be written with, without their dots; and the engines."""
    return [*(suffix[1:] for suffix in registry.writers("model")), *TARGETS]


class Download:
    """What the page has asked for, checked before any work is spent on it. `definition` gives it its name."""

    def __init__(self, character: Character, definition: Path, asked: Mapping[str, Any]) -> None:
        self._character, self._format, self._stem = character, asked.get("format", "glb"), definition.stem
        self._clips, self._optimizes = [str(asked["clip"])] if asked.get("clip") else None, bool(asked.get("optimize"))
        if self._format not in formats():
            raise RegaliaError(f"there is no format {self._format!r}. Choose from {listing(formats())}.")
        is_folder = self._format in TARGETS
        self.name = f"{self._stem}_{self._format}.zip" if is_folder else f"{self._stem}_baked.{self._format}"
        if self._optimizes and (is_folder or self._format == "vrm"):
            raise RegaliaError("a format that moves live needs all of its joints, so it cannot be optimized.")
        if not is_folder:
            rig = rig_of(character)
            check_format(dataclasses.replace(rig, model=_unsourced(rig.model)), Path(self.name))

    def made(self, progress: Progress) -> bytes:
        character, rig = self._character, rig_of(self._character)
        if self._format in TARGETS:
            options = {"clips": self._clips, "fps": 30, "loop": None, "settle": 30, "progress": progress}
            return _zipped(folder_of(character, self._format, self._stem, **options))
        model = _unsourced(bake(character, clips=self._clips, progress=progress))
        model = optimize(model).model if self._optimizes else model
        return writing.encoded(for_format(model, Path(self.name), rig), Path(self.name), rig)


def _unsourced(model: Model) -> Model:
    """A download replaces no file, so it may have the name of an input."""
    return dataclasses.replace(model, sources=())


def _zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
