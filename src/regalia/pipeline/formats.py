"""What a model needs before it is written, where that takes more than the writer of its format can see."""

from pathlib import Path

from regalia.errors import shown, warn
from regalia.formats.writing import check_target
from regalia.model import Model
from regalia.rig import Rig


def is_vrm(path: Path) -> bool:
    return path.suffix.lower() == ".vrm"


def check_format(rig: Rig, path: Path) -> None:
    """Refuse a path that a character cannot be written to, before a bake is spent on it."""
    check_target("model", path, rig.model.sources)
    if is_vrm(path):
        from regalia.exporting.vrm.avatar import humanoid_in

        humanoid_in(rig.model, rig)


def for_format(model: Model, path: Path, rig: Rig | None) -> Model:
    """For a VRM, the model as an avatar. For another format, the same model, after a warning of what only VRM holds."""
    check_target("model", path, model.sources)
    if is_vrm(path):
        from regalia.exporting.vrm.avatar import as_avatar

        return as_avatar(model, rig)
    warn_of_avatar(model, shown(path))
    return model


def warn_of_avatar(model: Model, output: str) -> None:
    """For an output that is no VRM."""
    if model.avatar and (features := model.avatar.features):
        warn(f"{output}: left out: VRM's {', '.join(features)}. A .vrm keeps them.")
