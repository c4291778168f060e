"""The files of `export --for three`."""

import html
import json
from importlib import resources
from typing import Any

from regalia import threejs
from regalia.errors import warn
from regalia.exporting.three import solver
from regalia.exporting.three.bindings import find_bindings, marked
from regalia.exporting.three.rig_file import RigFile
from regalia.formats.gltf import encode_glb
from regalia.formats.images import KTX2
from regalia.model import Model
from regalia.model.humanoid import find_humanoid
from regalia.model.humanoid.reference_pose import find_reference
from regalia.model.units import body_size
from regalia.runtime.character import Character
from regalia.runtime.prototype import Prototype, prototype_of

_PAGE = "index.html"


def files(character: Character, baked: Model, name: str) -> dict[str, bytes]:
    prototype = prototype_of(character)
    bindings = find_bindings(prototype, baked)
    rig = RigFile(prototype, bindings)
    if not bindings.writes:
        warn(f"nothing of {name!r} is simulated, so nothing will be live. `regalia init` finds what hangs.")
    if not threejs.has_three():
        warn("Regalia was installed without npm, so the page loads three.js from the internet.")
    materials = {material for node in baked.nodes for material in node.materials if material}
    if any(texture.image.mime_type == KTX2 for material in materials for texture in material.textures()):
        warn(f"the page draws {name!r} without its KTX2 textures. A game must give its loader a KTX2Loader.")
    static = {each.name: each.read_bytes() for each in (resources.files(__package__) / "static").iterdir()}
    page = static[_PAGE].decode().replace("<!-- import map -->", _import_map()).replace("{name}", html.escape(name))
    return {
        f"{name}.glb": encode_glb(marked(baked, prototype.model, bindings, rig.id)),
        f"{name}.rig": rig.encoded({"name": name, "sockets": bindings.sockets, **_described(prototype)}),
        "regalia.wasm": solver.module(),
        **static,
        _PAGE: page.encode(),
        **threejs.files(),
    }


def _import_map() -> str:
    return f'<script type="importmap">{json.dumps(threejs.import_map())}</script>'


def _described(prototype: Prototype) -> dict[str, Any]:
    """What a game may want to know of a character, and the example page does."""
    model, definition = prototype.model, prototype.rig.definition
    humanoid = find_humanoid(model, prototype.rig.roles)
    clips = []
    for number, clip in enumerate(model.clips):
        period, loop = prototype.loops.period(number, None), prototype.loops.of(number)
        clips.append(
            {
                "name": clip.name,
                "loops": period > 0,
                "isSeamless": loop.is_seamless,
                "rootMotion": loop.translation.tolist(),
                "travel": list(prototype.travel(number)),
            }
        )
    return {
        "clips": clips,
        "wind": list(definition.wind),
        "ground": definition.ground,
        "size": body_size(model),
        "forward": find_reference(model, humanoid).axes[:, 2].tolist() if humanoid else [0, 0, 1],
    }
