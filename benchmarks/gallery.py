"""Every rigged character of the corpus through `init`, `bake` and `check` with no edit, on one contact sheet.

    python benchmarks/gallery.py OUTPUT_FOLDER [--only KEY] [--size PIXELS]

It prints the judge's figures, as `looks.py` does, and writes `gallery.png`: a row for each character that has something
loose, with the moments at which that is furthest from where the animation alone would have it, and the worst for
clipping. The status is 1 if `init` finds something on a character that has nothing loose, or nothing on one that has.
"""

import argparse
import dataclasses
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from looks import CORPUS, JUDGE, SUBJECTS, Subject, lines, measure
from PIL import Image, ImageDraw

import regalia
from regalia.maths import transforms

FORMAL = "gltf/quaternius/modular_women/Formal.glb"
BODY = "gltf/quaternius/body/Superhero_Female_FullBody.gltf"
LOOSE = {key: subject for key, subject in SUBJECTS.items() if key != "grid"} | {
    "formal": Subject((FORMAL,)),
    "witch": Subject(("gltf/quaternius/modular_women/Witch.glb",)),
    "sophia": Subject(("gltf/rigs/sophia.glb",), None),
    "godette": Subject(("vrm/Godette_vrm_v4.vrm",)),
    "rabbit": Subject(("gltf/quaternius/platformer_game_pack/Character.glb",), None),
    "wolf": Subject(("gltf/quaternius/animals_pack/Wolf.glb",), None),
    "kaiju": Subject(("gltf/mesh2motion/kaiju-animations.glb",), None),
    "fox": Subject(("gltf/mesh2motion/fox-animations.glb",), None),
    "khronos-fox": Subject(("gltf/khronos/Fox/glTF-Binary/Fox.glb",), None),
}
#: Sintel's bob and the buns lie on the scalp.
FIRM = [
    (BODY,),
    (BODY, "gltf/quaternius/hair/Hair_Buns.gltf"),
    tuple(
        f"gltf/quaternius/outfits/Female_Ranger_{part}.gltf" for part in ("Body", "Arms", "Legs", "Feet", "Head_Hood")
    ),
    *((f"gltf/mesh2motion/human-{name}.glb",) for name in ("sintel", "male", "base-animations")),
    *((f"gltf/rigs/{name}",) for name in ("boxman.glb", "mannequin/scene.gltf", "mannequiny.glb")),
    *((f"gltf/khronos/{name}/glTF-Binary/{name}.glb",) for name in ("CesiumMan", "RiggedFigure", "RiggedSimple")),
    ("gltf/quaternius/modular_women/Adventurer.glb",),
    ("gltf/kaykit/mannequin_v2/manny_med_mod.gltf",),
    ("gltf/kenney/character.glb",),
    ("gltf/viverse/mannequin.glb",),
    ("vrm/cool_loops.vrm",),
]
SHOTS = 7


def altered_formal(path: Path) -> Subject:
    """Her dress half as long again, and every node, mesh and material called `Object_N`."""
    model = regalia.read(CORPUS / FORMAL)
    legs = [node.name for node in model.nodes].index("Formal_Legs")
    names = (f"Object_{number}" for number in range(10_000))
    materials = {each: dataclasses.replace(each, name=next(names)) for n in model.nodes for each in n.materials if each}
    nodes = []
    for index, node in enumerate(model.nodes):
        geometry = node.geometry and dataclasses.replace(node.geometry, name=next(names))
        if geometry and index == legs:
            dress, *rest = geometry.segments
            points = dress.skinned(model.palette(legs))
            points[:, 1] += 0.5 * (points[:, 1] - points[:, 1].max())
            own = transforms.transform_points(np.linalg.inv(dress.blended(model.palette(legs))), points)
            dress = dataclasses.replace(dress, attributes={**dress.attributes, "POSITION": own.astype(np.float32)})
            level = dataclasses.replace(geometry.levels[0], segments=(dress, *rest))
            geometry = dataclasses.replace(geometry, levels=(level,))
        painted = tuple(each and materials[each] for each in node.materials)
        nodes.append(dataclasses.replace(node, name=next(names), geometry=geometry, materials=painted))
    regalia.write(dataclasses.replace(model, nodes=tuple(nodes)), path)
    return Subject((str(path),))


def moments(folder: Path, clips: dict[str, Any]) -> list[tuple[str, float]]:
    """The worst frames of the clips that clip most, and then the widest swings of those that swing most."""
    clipped = sorted(
        (name for name in clips if clips[name]["body"] + clips[name]["floor"]),
        key=lambda name: -clips[name]["body"] - clips[name]["floor"],
    )
    chosen = [(name, clips[name]["worst_time"]) for name in clipped[: SHOTS // 2]]
    still, baked = regalia.load(folder / "still.glb"), regalia.load(folder / "baked.glb")
    for name in sorted(clips.keys() - dict(chosen), key=lambda name: (-clips[name]["swing"], name))[
        : SHOTS - len(chosen)
    ]:
        heroes, step = [still.spawn(), baked.spawn()], next(c.end for c in baked.model.clips if c.name == name) / 12
        strays = []
        for hero in heroes:
            hero.play(name, loop=False)
        for _ in range(12):
            strays.append(np.abs(heroes[0].vertices() - heroes[1].vertices()).max())
            for hero in heroes:
                hero.step(step)
        chosen.append((name, step * int(np.argmax(strays))))
    return chosen


def row(key: str, folder: Path, clips: dict[str, Any], size: int) -> Image.Image:
    baked, strip = regalia.load(folder / "baked.glb"), Image.new("RGB", (SHOTS * size, size), "white")
    for number, (name, time) in enumerate(moments(folder, clips)):
        regalia.render(baked, folder / "shot.png", clip=name, time=time, size=size, view=(115, 12))
        with Image.open(folder / "shot.png") as shot:
            ImageDraw.Draw(shot).text((3, 2), f"{key}: {name.rpartition('|')[2]} {time:.1f} s", "black")
            strip.paste(shot, (number * size, 0))
    return strip


def is_left_alone(files: tuple[str, ...]) -> bool:
    draft = regalia.init(*(CORPUS / name for name in files))
    found = [each.name for each in draft.definition.attachments if each.TYPE != "skin"]
    print(f"{Path(files[-1]).stem:28} {', '.join(found) or 'nothing loose'}", flush=True)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "output", type=Path, help="the folder for the sheet, the definitions, the bakes and the reports"
    )
    parser.add_argument("--only", choices=[*LOOSE, "formal-long"], action="append", help="this character alone")
    parser.add_argument("--size", type=int, default=280, help="the side of one picture, in pixels")
    options = parser.parse_args()
    if not JUDGE.is_file():
        raise SystemExit(f"This needs the corpus and the judge in {CORPUS.parent}.")
    warnings.simplefilter("ignore", regalia.RegaliaWarning)
    options.output.mkdir(parents=True, exist_ok=True)
    subjects, strips = LOOSE | {"formal-long": altered_formal(options.output / "formal-long.glb")}, []
    is_right = not [files for files in FIRM if not options.only and not is_left_alone(files)]
    for key in options.only or subjects:
        result = measure(subjects[key], "mesh", folder := options.output / key)
        report = json.loads((folder / "check.json").read_text())
        failed = sorted({each["clip"] or "" for each in report["findings"] if each["severity"] == "error"})
        print(lines(key, result, False)[0], f"\n{'':12} check fails {', '.join(failed) or 'no clip'}", flush=True)
        is_right &= bool(report["figures"])
        strips.append(np.asarray(row(key, folder, result["clips"], options.size)))
    Image.fromarray(np.vstack(strips)).save(options.output / "gallery.png")
    return 0 if is_right else 1


if __name__ == "__main__":
    raise SystemExit(main())
