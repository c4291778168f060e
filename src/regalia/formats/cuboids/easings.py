"""The easings that GeckoLib adds to keys. One belongs to the key that is being approached."""

import re

import numpy as np

from regalia.formats.json_text import Entry
from regalia.model.molang.easing import BACK, SHAPES, Curve, back, bounces, sided

_NAME = re.compile(f"ease(inout|in|out)({'|'.join(SHAPES)})")


def read_easing(key: Entry) -> Curve | None:
    """The curve of a key's `easing` and `easingArgs`; None for a straight one."""
    name = key.get("easing", str, "linear").lower()
    if name in ("linear", "none", "catmullrom", ""):
        return None
    written = key.numbers("easingArgs", ())[:1]
    if written and not abs(written[0]) <= 1000:
        raise key.invalid("easingArgs", "within a thousand")

    def argument(default: float) -> float:
        return written[0] if written else default

    if name in ("step", "single_step"):
        steps = max(int(argument(2)), 2) if name == "step" else 1
        return lambda t: np.floor(t * steps + 1e-6) / steps
    if not (match := _NAME.fullmatch(name)):
        raise key.invalid("easing", "linear, step, or a name such as easeInOutSine")
    # These three are not Molang's curves of the same names.
    own: dict[str, Curve] = {
        "back": back(BACK * argument(1)),
        "bounce": bounces(argument(0.5)),
        "elastic": lambda t: 1 - np.cos(t * np.pi / 2) ** 3 * np.cos(t * np.pi * argument(1)),
    }
    return sided((SHAPES | own)[match[2]], match[1].replace("inout", "in_out"))
