"""Changes that `convert` makes to a whole model."""

from regalia.definition import Place
from regalia.definition.attachments import UNIT
from regalia.model import Model


def scaled(model: Model, factor: float) -> Model:
    """The model at `factor` times its size."""
    return model.scaled(UNIT.read(factor, Place(label="options") / "scale"))
