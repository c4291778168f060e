"""`optimize`: what it saves, and that the file plays as it did, by the reference player."""

import dataclasses
import io
import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import regalia
from regalia.cli import main
from regalia.maths import transforms
from regalia.model import Clip, Geometry, Image, Level, Material, Model, Node, Segment, Skin, Texture, Track
from regalia.optimizing.ordering import cache_order

import judges
import shapes
import tubes
from humans import saved
from reference import Gltf
from tubes import limb, sleeve, wearing

CLOTH = Material("cloth")


def both(model, **options):
    """The plain file, the optimized one, and the savings."""
    optimized = regalia.optimize(model, **options)
    return Gltf(saved(model, "plain.glb")), Gltf(saved(optimized.model, "small.glb")), optimized.savings


def apart(a, b):
    """The farthest that a point of either set is from the other set."""
    squares = np.c_[a, (a**2).sum(1), np.ones(len(a))] @ np.c_[-2 * b, np.ones(len(b)), (b**2).sum(1)].T
    return np.sqrt(max(squares.min(0).max(), squares.min(1).max(), 0))


def strays(plain, small, times=(0.0, 0.37, 0.81, 1.0)):
    assert small.clips == plain.clips
    return max(apart(plain.vertices(c, t), small.vertices(c, t)) for c in plain.clips or [None] for t in times)


def draw_calls(file):
    """The material of each, by name."""
    primitives = [
        each for node in file.meshes() for each in file.json["meshes"][file.nodes[node]["mesh"]]["primitives"]
    ]
    return sorted(file.json["materials"][each["material"]]["name"] for each in primitives)


def cube(name, parent=-1, **keys):
    positions, triangles, _ = shapes.cube()
    level = Level((Segment({"POSITION": np.float32(positions) / 10}, np.uint32(triangles)),))
    return Node(name, parent, geometry=Geometry(name, (level,)), materials=(CLOTH,), **keys)


def rebound(model, matrices):
    """With other inverse binds: a matrix for all joints, or one for each."""
    mesh = model.nodes[-1]
    skin = Skin(mesh.skin.joints, mesh.skin.inverse_binds @ matrices)
    return Model((*model.nodes[:-1], dataclasses.replace(mesh, skin=skin)))


def test_parts_with_one_material_become_one_draw_call_however_they_are_bound():
    parts = [sleeve(name, 0.16 + n / 100, material=CLOTH) for n, name in enumerate("abc")]
    saved(rebound(regalia.read("b.glb"), transforms.compose([0, 0.1, 0], scale=[1.1] * 3)), "b.glb")
    saved(rebound(regalia.read("c.glb"), transforms.compose([[0, 0, 0], [0.05, 0, 0]])), "c.glb")
    prop = regalia.JointAttachment(name="grip", joint="upper", model=saved(Model((cube("box"),)), "box.glb"))
    plain, small, savings = both(wearing(limb(), *parts, prop).model)
    assert draw_calls(small) == ["cloth", "cloth", "limb"]
    assert (savings.before.draw_calls, savings.after.draw_calls) == (5, 3)
    assert strays(plain, small) < 1e-4
    assert regalia.load("small.glb").sockets == ["grip"]
    assert [savings.before.bytes, savings.after.bytes] == [Path(f"{n}.glb").stat().st_size for n in ("plain", "small")]


def test_morphs_and_levels_come_through_a_merge():
    parts = [
        sleeve(name, 0.16, span, rig=False, weights="transfer") for name, span in (("a", (0.2, 0.7)), ("b", (1, 1.5)))
    ]
    model = regalia.geometry.with_lods(wearing(limb(swells=True), *parts).model, [0.5])
    plain, small, savings = both(model)
    assert savings.after.draw_calls == 2
    assert strays(plain, small) < 2e-4
    merged = regalia.read("small.glb").nodes[-1].geometry
    assert merged.target_names == ["Fat"]
    assert merged.levels[1].triangle_count == sum(each.geometry.levels[1].triangle_count for each in model.nodes[-2:])
    positions = {each["attributes"]["POSITION"] for mesh in small.json["meshes"] for each in mesh["primitives"]}
    assert len(positions) == 2


def test_rigid_meshes_merge_only_where_they_move_as_one_and_are_of_one_level():
    nodes = [Node("arm"), cube("a", 0, translation=(1.0, 0, 0)), cube("b", 0, scale=(-2.0, 1, 1)), cube("c")]
    nodes += [cube("d_LOD0", translation=(0, 1.0, 0)), cube("d_LOD1", translation=(0, 1.0, 0))]
    turn = dataclasses.replace(tubes.BEND.tracks[0], node=0)
    plain, small, _ = both(Model(tuple(nodes), (Clip("Turn", (turn,)),)))
    assert sorted(small.names) == ["arm", "c", "cloth", "d_LOD0", "d_LOD1"]
    assert strays(plain, small) < 2e-4
    a, b, c = tubes.corners(small, "cloth").swapaxes(0, 1)
    assert (np.cross(a, b) * c).sum() / 6 == pytest.approx(3 * 0.2**3)


def rope(links=8):
    """A chain of blocks that waves and stretches, with tracks that do nothing and a joint that moves nothing."""
    nodes = [Node(f"link{n}", n - 1, (0.0, 0.25, 0.0)) for n in range(links)]
    nodes += [Node("pole_target", 0, is_joint=True), Node("weapon_slot", 3, is_joint=True)]
    nodes += [cube(f"block{n}", n) for n in range(links)]
    times, tracks = np.linspace(0, 1, 121, dtype="f4"), []
    for n in range(links + 2):
        wave = np.sin(5 * times + n)[:, None]
        values = {"rotation": transforms.from_euler(wave * [9, 0, 14]), "scale": 1 + 0 * wave * [0, 0, 0]}
        values["translation"] = nodes[n].translation + wave * [0, 0.0009 * n, 0]
        tracks += [Track(n, path, times, np.float32(each)) for path, each in values.items()]
    skin = Skin((0,), np.eye(4)[None])
    body = dataclasses.replace(tubes.rigged("body", tubes.tube(0.05, [0, 2], knee=9)).nodes[-1], skin=skin)
    return Model((*nodes, body), (Clip("Wave", tuple(tracks)),))


def test_keys_tracks_and_joints_go_within_the_tolerance():
    kept = []
    for tolerance in (0.2, 5):
        plain, small, savings = both(rope(), tolerance=tolerance)
        error = 1000 * strays(plain, small, np.linspace(0, 1, 41) ** 1.1)
        assert 0.3 * tolerance < error < 1.02 * savings.error_mm < tolerance
        assert not any(path == "scale" for _, path in small.named_tracks("Wave"))
        assert {"pole_target", "weapon_slot"} & set(small.names) == {"weapon_slot"}
        kept.append(savings.after.keys / savings.before.keys)
    assert kept[1] < 0.5 * kept[0] < 0.25


@pytest.mark.parametrize("interpolation", ["LINEAR", "STEP", "CUBICSPLINE"])
def test_a_clip_keeps_its_name_its_ends_and_its_interpolation(interpolation):
    def track(node, times, heights):
        values = np.float32([[0, height, 0] for height in heights])
        values = np.stack([values * 0, values, values * 0], 1) if interpolation == "CUBICSPLINE" else values
        return Track(node, "translation", np.float32(times), values, interpolation)

    still, jump = track(0, [0.1, 2], [0, 0]), track(1, [0.3, 0.5, 0.6, 0.9], [0, 0, 1, 0.5])
    plain, small, _ = both(Model((cube("a"), cube("b")), (Clip("Still", (still,)), Clip("Jump", (still, jump)))))
    assert [(clip.start, clip.end) for clip in regalia.read("small.glb").clips] == [(pytest.approx(0.1), 2)] * 2
    assert strays(plain, small, np.linspace(0, 2, 30)) < 2e-4


def test_a_file_of_clips_keeps_its_joints():
    joints = tuple(dataclasses.replace(node, is_joint=True) for node in tubes.JOINTS)
    plain, small, _ = both(Model(joints, (tubes.BEND,)))
    np.testing.assert_allclose(small.worlds("Bend", 0.6), plain.worlds("Bend", 0.6), atol=1e-3)


def test_a_vertex_keeps_the_four_weights_that_move_it_best():
    """Four joints move alike, and the lightest goes its own way."""
    weights = np.tile(np.float32([0.3, 0.25, 0.2, 0.15, 0.1]), (3, 1))
    segment = Segment(
        {"POSITION": np.eye(3, dtype="f4")}, np.uint32([[0, 1, 2]]), np.tile(np.arange(5, dtype="u2"), (3, 1)), weights
    )
    mesh = Node(
        "mesh",
        geometry=Geometry("mesh", (Level((segment,)),)),
        skin=Skin(tuple(range(5)), np.tile(np.eye(4), (5, 1, 1))),
    )
    joints = (Node("root"), *(Node(f"j{n}", 0) for n in range(4)))
    plain, small, _ = both(
        Model((*joints, mesh), (Clip("Turn", (dataclasses.replace(tubes.BEND.tracks[0], node=4),)),))
    )
    assert "JOINTS_1" not in small.json["meshes"][0]["primitives"][0]["attributes"]
    assert strays(plain, small) < 1e-3


def test_shuffled_triangles_are_put_in_an_order_that_reuses_vertices():
    def misses(triangles):
        cache, count = [], 0
        for vertex in triangles.ravel().tolist():
            if vertex not in cache:
                cache, count = [vertex, *cache[:15]], count + 1
        return count / len(triangles)

    shuffled = np.random.default_rng(0).permutation(shapes.quads(np.arange(900).reshape(30, 30)))
    result = cache_order(shuffled, 900)
    assert sorted(result.tolist()) == sorted(shuffled.tolist())
    assert misses(result) < 0.75 < 2.5 < misses(shuffled)


def test_meshopt_is_smaller_still_and_plays_in_three():
    judges.extra("meshopt")
    model = wearing(limb(swells=True), sleeve(radius=0.17)).model
    plain, small, savings = both(model)
    saved(regalia.optimize(model, meshopt=True).model, "tiny.glb")
    assert "extensionsUsed" not in small.json
    assert Gltf("tiny.glb").json["extensionsRequired"] == ["EXT_meshopt_compression"]
    assert Path("tiny.glb").stat().st_size < 0.5 * savings.after.bytes
    assert strays(plain, Gltf(saved(regalia.read("tiny.glb"), "again.glb"))) < 3e-4
    assert apart(judges.three_vertices("tiny.glb", "Bend", 0.6), plain.vertices("Bend", 0.6)) < 3e-4


def test_the_commands_report_what_was_saved(capsys):
    assert main(["bake", limb(), "-o", "a.glb", "--optimize", "--tolerance", "0.5"]) == 0
    said = capsys.readouterr().out
    assert f"{Path('a.glb').stat().st_size:,}" in said
    assert "The tolerance is 0.5 mm" in said
    assert main(["batch", "limb.glb", "-o", "out", "--optimize", "--jobs", "1", "--json"]) == 0
    (job,) = json.loads(capsys.readouterr().out)["jobs"]
    assert job["savings"]["after"]["bytes"] == Path("out/limb.glb").stat().st_size
    for flags, message in [
        (["--tolerance", "1"], "only with --optimize"),
        (["--optimize", "--tolerance", "0"], "0.01"),
    ]:
        assert main(["convert", "limb.glb", "b.glb", *flags]) == 2
        assert message in capsys.readouterr().err


def test_webp_is_carried_as_it_came_unless_png_is_asked_for(capsys):
    data = io.BytesIO()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (8, 8, 4), "u1")).save(data, "WEBP")
    texture = Texture(Image(data.getvalue(), "image/webp"))
    coat = {"KHR_materials_clearcoat": {"clearcoatTexture": texture}}
    path = sleeve(material=Material(color_texture=texture, extensions=coat)).model
    assert main(["convert", path, "kept.glb"]) == 0
    assert "--png" in capsys.readouterr().out
    assert data.getvalue() in Path("kept.glb").read_bytes()
    assert Gltf("kept.glb").json["extensionsRequired"] == ["EXT_texture_webp"]
    assert main(["convert", path, "plain.glb", "--png"]) == 0
    assert [image["mimeType"] for image in Gltf("plain.glb").json["images"]] == ["image/png"]
    png = regalia.read("plain.glb").nodes[-1].materials[0].color_texture.image.data
    np.testing.assert_array_equal(PIL.Image.open(io.BytesIO(png)), PIL.Image.open(data))
    regalia.write(regalia.read(path), "library.glb", png=True)
    assert "extensionsRequired" not in Gltf("library.glb").json
