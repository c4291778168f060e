"""The engines that a character can be exported for."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, cast

from regalia.model import Model
from regalia.runtime.character import Character

#: From a character, its bake and a name that is safe for a file, to the files of a folder by their relative paths.
Exporter = Callable[[Character, Model, str], dict[str, bytes]]


class Target(NamedTuple):
    #: The module whose `files` is its `Exporter`. It is imported on use.
    module: str
    #: What the user does next. `{folder}` is quoted for a shell.
    next_step: str

    @property
    def files(self) -> Exporter:
        return cast(Exporter, import_module(self.module).files)


TARGETS = {
    "three": Target(
        "regalia.exporting.three.folder",
        "python -m http.server --bind 127.0.0.1 --directory {folder}, and open the address that it prints",
    ),
    "godot": Target(
        "regalia.exporting.godot.folder", "put {folder} into a Godot project, and add its .tscn to a scene"
    ),
}
