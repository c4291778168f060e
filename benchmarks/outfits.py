"""How outfits fit and how small they ship, by judges that share no code with Regalia.

    python benchmarks/outfits.py FOLDER

It writes its models and pictures to the folder. The corpus and the glTF player, `glb.py`, are in `../shared`, and
gltfpack comes from npm.
"""

import dataclasses
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numba
import numpy as np
import PIL.Image
from harness import HERE

import regalia
from regalia.fitting import covering
from regalia.model import Geometry, Level, Node

SHARED = HERE.parents[1] / "shared"
sys.path.insert(0, str(SHARED / "tools"))
from glb import Gltf  # noqa: E402

GLTF = SHARED / "corpus/gltf"
BODY, MOVES = GLTF / "quaternius/body/Superhero_Female_FullBody.gltf", GLTF / "mesh2motion/human-base-animations.glb"
PARTS = sorted((GLTF / "quaternius/outfits").glob("Female_Ranger_*.gltf"))
CLIPS = (None, "Jog_Fwd_Loop", "Sitting_Idle_Loop", "Roll", "Sword_Attack", "Fixing_Kneeling", "Death01")
#: Metres: the side of a pixel, and the height below which the Ranger's own skin should not be seen.
PIXEL, COLLAR = 0.003, 1.5


class View(NamedTuple):
    """For each pixel: its depth, its triangle or -1, and whether that is seen from behind."""

    depths: np.ndarray
    triangles: np.ndarray
    is_behind: np.ndarray


@numba.njit
def _draw(corners: np.ndarray, depths: np.ndarray, triangles: np.ndarray, is_behind: np.ndarray) -> None:
    for number, (a, b, c) in enumerate(corners):
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        for y in range(max(int(min(a[1], b[1], c[1])), 0), min(int(max(a[1], b[1], c[1])) + 2, len(depths))):
            for x in range(max(int(min(a[0], b[0], c[0])), 0), min(int(max(a[0], b[0], c[0])) + 2, len(depths))):
                u = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / (area or np.nan)
                v = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / (area or np.nan)
                depth = a[2] * (1 - u - v) + b[2] * u + c[2] * v
                if u >= 0 and v >= 0 and u + v <= 1 and depth > depths[y, x]:
                    depths[y, x], triangles[y, x], is_behind[y, x] = depth, number, area < 0


def posed(file: Gltf, clip: str | None, time: float) -> tuple[np.ndarray, np.ndarray]:
    """Corners (triangles, 3, 3) round the hips, and the name of each triangle's mesh."""
    world = file.world(clip, time)
    parts = [
        (node, file.placed(node, each, world)[file.indices(each).reshape(-1, 3)]) for node, each in file.primitives()
    ]
    names = np.concatenate([[file.names[node]] * len(corners) for node, corners in parts])
    return np.concatenate([corners for _, corners in parts]) - world[file.names.index("pelvis"), :3, 3], names


def view(corners: np.ndarray, quarter_turns: int) -> View:
    for _ in range(quarter_turns):
        corners = corners[..., ::-1] * [-1, 1, 1]
    shape = (int(2.2 / PIXEL),) * 2
    result = View(np.full(shape, -np.inf), np.full(shape, -1), np.zeros(shape, bool))
    _draw((corners + 1.1) / PIXEL, *result)
    return result


def written(model: regalia.Model, path: Path) -> Gltf:
    regalia.write(model, path)
    return Gltf(path)


def covers(folder: Path) -> None:
    """A hole is a pixel at which the cut takes a surface away and leaves the inside of another, over 1 cm behind."""
    definition = regalia.init(BODY, *PARTS, MOVES).definition
    with mock.patch.object(covering, "hidden_triangles", lambda tucking: np.zeros(len(tucking.surface.welded), bool)):
        whole = written(regalia.load(definition).model, folder / "tucked.glb")
    parts = [dataclasses.replace(each, covers=False) for each in definition.attachments]
    plain = regalia.load(dataclasses.replace(definition, attachments=parts)).model
    files = written(plain, folder / "uncovered.glb"), written(regalia.load(definition).model, folder / "ranger.glb")
    is_clothed = []
    for file in files:
        corners, names = posed(file, None, 0)
        hips = file.world()[file.names.index("pelvis"), 1, 3]
        is_clothed.append(np.append((names == "Superhero_Female") & (corners[..., 1].mean(1) + hips < COLLAR), False))
    colors = np.random.default_rng(3).integers(30, 200, (len(names), 3))[np.unique(names, return_inverse=True)[1]]
    colors = np.where(is_clothed[1][:, None], [255, 0, 0], [*colors, [255] * 3])
    print("cm² over four sides, in the worst of 12 frames: skin without covers, skin with, holes")
    for clip in CLIPS:
        rows = []
        for time in np.linspace(0, whole.duration(clip), 12) if clip else [0]:
            bare, cut, tucked = ([view(posed(each, clip, time)[0], n) for n in range(4)] for each in (*files, whole))
            skins = [
                sum(own[v.triangles].sum() for v in views) for own, views in zip(is_clothed, (bare, cut), strict=True)
            ]
            holes = [
                b.is_behind & ~a.is_behind & (a.depths > b.depths + 0.01 / PIXEL)
                for a, b in zip(tucked, cut, strict=True)
            ]
            picture = np.hstack(
                [
                    np.where(hole[..., None], [255, 0, 255], colors[v.triangles])
                    for v, hole in zip(cut, holes, strict=True)
                ]
            )
            rows.append((*skins, int(np.sum(holes)), picture))
        worst = max(rows, key=lambda row: row[1])
        PIL.Image.fromarray(worst[3][::-1].astype(np.uint8)).save(folder / f"{clip or 'bind'}.png")
        print(
            f"  {clip or 'bind pose':20}", *(f"{max(row[n] for row in rows) * PIXEL**2 * 1e4:8.1f}" for n in range(3))
        )


def transfer(folder: Path) -> None:
    print("mean mm from the original part in Jog_Fwd_Loop and Sprint_Loop: from init, and pushed out with no covers")
    for path in PARTS:
        part, nodes = regalia.read(path), []
        for index, node in ((index, node) for index, node in enumerate(part.nodes) if node.geometry):
            placed = (each.transformed(each.blended(part.palette(index))) for each in node.geometry.segments)
            level = Level(tuple(dataclasses.replace(each, joints=None, weights=None) for each in placed))
            nodes.append(Node(node.name, geometry=Geometry(node.name, (level,)), materials=node.materials))
        regalia.write(regalia.Model(tuple(nodes)), stripped := folder / f"{path.stem}.glb")
        definition, paths = regalia.init(BODY, stripped, MOVES).definition, []
        (worn,) = definition.attachments
        for each in (regalia.SkinAttachment(name="own", model=path), worn, dataclasses.replace(worn, covers=False)):
            file = written(regalia.load(dataclasses.replace(definition, attachments=[each])).model, folder / "worn.glb")
            frames = [(c, t) for c in ("Jog_Fwd_Loop", "Sprint_Loop") for t in np.linspace(0, file.duration(c), 10)]
            paths.append(np.concatenate([file.vertices(c, t, node.name) for c, t in frames for node in nodes]))
        print(
            f"  {path.stem:30}",
            *(f"{1000 * np.linalg.norm(each - paths[0], axis=1).mean():6.1f}" for each in paths[1:]),
        )


@numba.njit
def farthest(points: np.ndarray, others: np.ndarray) -> float:
    """The furthest that one of some points is from all of the others, if that is under 5 cm."""
    others, largest = others[np.argsort(others[:, 1])], 0.0
    firsts, ends = (
        np.searchsorted(others[:, 1], points[:, 1] - 0.05),
        np.searchsorted(others[:, 1], points[:, 1] + 0.05),
    )
    for number, (x, y, z) in enumerate(points):
        least = 0.05**2
        for n in range(firsts[number], ends[number]):
            least = min(least, (others[n, 0] - x) ** 2 + (others[n, 1] - y) ** 2 + (others[n, 2] - z) ** 2)
        largest = max(largest, least)
    return float(np.sqrt(largest))


def sizes(folder: Path, name: str, model: regalia.Model) -> None:
    def size(*flags: str) -> int:
        command: list[Any] = ["npx", "--yes", "gltfpack", "-i", plain, "-o", folder / "gltfpack.glb", *flags]
        subprocess.run(command, check=True, capture_output=True)
        return (folder / "gltfpack.glb").stat().st_size

    plain, (small, savings) = folder / f"{name}_plain.glb", regalia.optimize(model)
    files, random = [written(model, plain), written(small, folder / f"{name}_optimized.glb")], np.random.default_rng(0)
    frames = [(clip, random.uniform(0, files[0].duration(clip))) for clip in files[0].clips]
    pairs = ([file.vertices(*frame) for file in files] for frame in frames)
    error = max(max(farthest(a, b), farthest(b, a)) for a, b in pairs)
    print(f"{name}: {savings}\n  the judge finds {1000 * error:.2f} mm in {len(frames)} frames")
    compressed = regalia.optimize(model, meshopt=True).savings.after.bytes
    print(f"  --meshopt {compressed:,}; gltfpack {size():,}; -cc {size('-cc'):,}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", regalia.RegaliaWarning)
    (output := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    covers(output)
    transfer(output)
    sizes(output, "knight", regalia.bake(regalia.load(regalia.init(GLTF / "kaykit/Knight.glb").definition)))
    sizes(output, "ranger", regalia.read(output / "ranger.glb"))
