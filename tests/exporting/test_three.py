"""The export for three.js, played in Node as a game would play it, beside the library."""

import dataclasses
import functools
import http.server
import io
import json
import os
import re
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import regalia
from regalia import RegaliaError, RegaliaWarning, threejs
from regalia.exporting.three import folder
from regalia.kernels.compiled_rig import CompiledRig
from regalia.maths import transforms
from regalia.runtime.character import rig_of

import judges
import rigs
import shapes
from reference import Gltf

EXAMPLES = judges.ROOT / "examples"
STATIC = Path(folder.__file__).parent / "static"
#: Two seconds of a game's frames, which seldom end on a tick.
STEPS = np.resize([0.014, 0.019, 0.0165, 0.007, 0.031], 115)
TIMES = np.cumsum(STEPS)
#: It speeds up along a curve, and stops dead after 1.4 s.
GONE = np.minimum(TIMES, 1.4) ** 2
PATH = np.c_[np.sin(GONE), 0 * GONE, GONE], transforms.about((0, 1, 0), 40 * GONE)
SWAY = rigs.clip(rotation={"top": rigs.curve(lambda t: (0, 0, 30 * np.sin(2 * np.pi * t)), 2, 30)})
REST = {"translation": (0, 0, 0), "rotation": transforms.IDENTITY, "scale": (1, 1, 1)}
FOLLOW_PATH = """
    const hero = spawn(job.clip);
    return job.steps.map((seconds, frame) => {
        hero.root.position.fromArray(job.positions, 3 * frame);
        hero.root.quaternion.fromArray(job.rotations, 4 * frame);
        return hero.step(seconds);
    });"""


def in_node(script, name="rig", **job):
    return judges.run_node("live.mjs", folder=str(Path("out").resolve()), name=name, body=script, **job)


def matrices(script, **job):
    found = np.array(in_node(script, **job))
    return found.reshape(*found.shape[:-1], 4, 4)


def exported(character, **options):
    regalia.export(character, "out", target="three", name="rig", **options)
    return character


def rope(*more, clips=(SWAY,), **top):
    return exported(rigs.character(rigs.links("r", 5), rigs.chain("r0", angle=120, air=1), *more, clips=clips, **top))


def in_library(character, clip, path):
    """Node to world in each frame. The clip is supplied from outside, as a game supplies it."""
    model, hero = character.model, character.spawn()
    regalia.write(model, "unbaked.glb")
    file, names, frames = Gltf("unbaked.glb"), [model.unique_name(node) for node in range(len(model.nodes))], []
    for seconds, time, position, rotation in zip(STEPS, TIMES, *path, strict=True):
        pose = file.pose(clip, time)[-len(names) :]  # The file may have a root before them.
        hero.pose(*([node.get(path, rest) for node in pose] for path, rest in REST.items()), joints=names)
        hero.move(position, rotation)
        hero.step(seconds)
        origin, nodes = hero.views()
        frames.append(origin @ nodes)
    return np.array(frames)


def gap_to_library(character, clip, path=PATH):
    """In metres, of any joint or a point 0.1 m from it along one of its axes."""
    exported(character, clips=clip)
    theirs = in_library(character, clip, path)
    ours = matrices(FOLLOW_PATH, clip=clip, steps=STEPS, positions=path[0], rotations=path[1])
    ours = ours[:, : len(Gltf("unbaked.glb").nodes)][:, -theirs.shape[1] :]
    sizes = np.linalg.norm(theirs[..., :3, :3], axis=-2)[..., None, :]
    apart = ours - theirs
    return np.linalg.norm(apart[..., :3, 3:] + 0.1 * apart[..., :3, :3] / sizes, axis=-2).max()


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_kind_of_simulator_moves_as_in_the_library(path):
    character = regalia.load(path)
    assert gap_to_library(character, character.clips[0]) < 1e-3


def test_a_chain_with_keys_of_its_own_and_a_face_socket_move_as_in_the_library():
    wag = rigs.clip(rotation={"r1": rigs.curve(lambda t: (40 * np.sin(5 * t), 0, 0), 2, 30)})
    badge = {"name": "badge", "type": "face", "position": [0, 1.6, 0.02], "pendulum": {"angle": 60}}
    assert gap_to_library(rope(badge, clips=[wag]), "Move") < 1e-3


def test_the_example_knight_moves_as_in_the_library():
    assert gap_to_library(regalia.load(rigs.EXAMPLE / "knight.toml", solver="rods"), "Run") < 1e-3


@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_real_characters_move_as_in_the_library():
    judges.copy_with_clips("gltf/kaykit/Knight.glb", "Knight.glb", "Running_A")
    assert gap_to_library(regalia.load(regalia.init("Knight.glb").definition, solver="rods"), "Running_A") < 1e-3
    grid = next(judges.corpus("cry/gamesdk").glob("**/GridOfJoints_07*.cdf"))
    # In a sprint or a dead stop this cape is chaotic: the library parts from itself if its input is rounded otherwise.
    character = regalia.load(grid, clips=judges.corpus("gltf/viverse/walk.glb"))
    strolling = np.c_[0 * TIMES, 0 * TIMES, 0.3 * TIMES**2], transforms.about((0, 1, 0), 5 * TIMES**2)
    assert gap_to_library(character, character.clips[-1], strolling) < 1e-3


@pytest.mark.skipif(
    os.environ.get("NUMBA_CPU_FEATURES") != "+sse4.2",
    reason="needs kernels with no fused multiply-add: set NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES=+sse4.2",
)
@pytest.mark.filterwarnings("ignore::regalia.RegaliaWarning")
def test_with_the_same_rounding_even_a_chaotic_cape_moves_as_in_the_library():
    grid = next(judges.corpus("cry/gamesdk").glob("**/GridOfJoints_07*.cdf"))
    character = exported(regalia.load(grid, clips=judges.corpus("gltf/viverse/run.glb")))
    script = """
        const hero = spawn(job.clip);
        return job.steps.map((seconds, frame) => {
            hero.root.position.fromArray(job.positions, 3 * frame);
            hero.root.quaternion.fromArray(job.rotations, 4 * frame);
            const world = hero.step(seconds);
            const read = rig.description.reads.map(([node, holder]) => [node, hero.nodes[holder]]);
            return [world, read.map(([node, each]) => [node, ...each.position, ...each.quaternion, ...each.scale])];
        });"""
    frames = in_node(script, clip=character.clips[-1], steps=STEPS, positions=PATH[0], rotations=PATH[1])
    hero, loose = character.spawn(), [driver.node for driver in rig_of(character).setup.drivers]
    for (world, read), seconds, position, rotation in zip(frames, STEPS, *PATH, strict=True):
        nodes, *pose = np.split(np.array(read), [1, 4, 8], axis=1)
        hero.pose(*pose, joints=[character.model.unique_name(int(node)) for node in nodes[:, 0]])
        hero.move(position, rotation)
        hero.step(seconds)
        assert_allclose(np.reshape(world, (-1, 4, 4))[loose], np.matmul(*hero.views())[loose], atol=1e-4)


def test_a_socket_follows_a_morph_that_the_game_sets():
    positions, triangles = shapes.field(1)
    regalia.write(shapes.model_of(positions, triangles, targets=[positions[:, [1, 2, 0]] * [0, 0, 1]]), "ramp.glb")
    exported(regalia.load(rigs.define("ramp.glb", {"name": "badge", "type": "face", "position": [0.5, 0.25, 0.1]})))
    place = in_node("""
        const hero = spawn();
        hero.root.traverse((object) => object.morphTargetInfluences?.fill(1));
        hero.step(1 / 60);
        return hero.live.socket("badge").getWorldPosition(new THREE.Vector3()).toArray();""")
    assert_allclose(place, [0.5 - 0.1 / 2**0.5, 0.25, 0.5 + 0.1 / 2**0.5], atol=1e-5)


def test_the_weight_goes_from_the_bake_to_live_motion_and_back():
    character = rope(rigs.socket("tip", "r4"), loop={"Move": False})
    tips = np.array(
        in_node("""
        return [() => 0, () => 0.5, () => 1, (frame) => +(frame < 20)].map((weight) => {
            const hero = spawn("Move");
            hero.live.wind.z = 8;
            for (let frame = 0; frame < 150; frame++) {
                hero.live.weight = weight(frame - 125);
                hero.step(1 / 60);
            }
            return hero.live.socket("tip").getWorldPosition(new THREE.Vector3()).toArray();
        });""")
    )
    rigs.baked(character)
    assert_allclose(tips[[0, 3]], [Gltf("baked.glb").world("r4", "Move", 2)[:3, 3]] * 2, atol=1e-5)
    assert tips[2, 2] > 0.15
    assert tips[1, 2] / tips[2, 2] == pytest.approx(0.5, abs=0.15)


def test_a_clip_has_the_weight_that_the_definition_gives_it():
    chain = rigs.chain("r0", angle=120, air=1) | {"weight": {"Still": 0}}
    clips = [rigs.clip(name, offset={"top": [[0, 0, 2, 0], [1, 0, 2, 0]]}) for name in ("Free", "Still")]
    exported(rigs.character(rigs.links("r", 5), chain, clips=clips, wind=[0, 0, 8]))
    free, still = matrices("return ['Free', 'Still'].map((clip) => spawn(clip).step(1 / 60))")[:, 6, 2, 3]
    assert free > 0.15
    assert still == pytest.approx(0, abs=1e-6)


def test_neither_a_teleport_nor_the_size_and_place_of_a_character_changes_its_motion():
    rope()
    plain, *others = matrices("""
        const run = (scale, jump, start) => {
            const hero = spawn("Move");
            const world = new THREE.Group().add(hero.root);
            world.scale.copy(scale);
            world.position.x = start;
            let nodes;
            for (let frame = 0; frame < 60; frame++) {
                hero.root.position.z = 0.05 * frame;
                hero.root.position.x = 0.03 * frame;
                if (jump && frame === 50) {
                    world.position.x += 0.3;
                    world.rotation.y = 1;
                    hero.live.teleport();
                }
                nodes = hero.step(1 / 60);
            }
            const undo = hero.root.matrixWorld.clone().invert();
            return nodes.map((each) => new THREE.Matrix4().set(...each).premultiply(undo).transpose().toArray());
        };
        const [one, mirrored] = [new THREE.Vector3(1, 1, 1), new THREE.Vector3(1, 1, -1)];
        const large = new THREE.Vector3(100, 100, 100);
        return [run(one, false, 0), run(one, true, 0), run(large, false, 1e7), run(mirrored, false, 0)];""")
    assert plain[6, 2, 3] < -0.1
    for other in others:
        assert_allclose(other, plain, atol=1e-4)


def test_a_change_of_clip_and_the_wrap_of_a_loop_that_travels_are_no_jolt():
    ahead = rigs.clip("Ahead", offset={"top": [[0, 0, 2, 0], [0.5, 0, 2, 0.3]]})
    aside = rigs.clip("Aside", offset={"top": [[0, 0.3, 2, 0], [0.5, 0.3, 2, 0.3]]})
    rope(clips=[ahead, aside], loop={"*": True})
    told, untold = matrices("""
        return [true, false].map((tellsOfMixer) => {
            const hero = spawn(null, undefined, { tellsOfMixer });
            hero.action("Ahead").play();
            return Array.from({ length: 520 }, (_, frame) => {
                if (frame === 440) hero.mixer.stopAllAction();
                if (frame === 440) hero.action("Aside").play();
                return hero.step(1 / 72);
            }).slice(400);
        });""")[..., :3, 3][:, :, [2, 6]]
    assert np.ptp(told[:, 1] - told[:, 0], axis=0).max() < 0.005
    assert np.ptp(untold[:, 1] - untold[:, 0], axis=0).max() > 0.05


def test_the_floor_is_where_the_game_says_and_a_reset_comes_to_rest_on_it():
    exported(
        rigs.character(rigs.links("r", 5, bone=(0.03, -0.1, 0)), rigs.chain("r0", angle=170, stiffness=0), ground=0)
    )
    heights = matrices("""
        return [null, 11.8, -Infinity].map((floor) => {
            const hero = spawn();
            hero.root.position.y = floor === -Infinity ? -10 : 10;
            hero.step(1 / 60);
            hero.live.floor = floor;
            hero.live.reset();
            return hero.step(1 / 60);
        });""")[:, 6, 1, 3]
    assert_allclose(heights[[0, 2]], [12 - 0.418, -8 - 0.418], atol=5e-3)
    assert 11.8 <= heights[1] < 11.85


def test_many_characters_share_one_module_and_do_not_affect_each_other():
    rope()
    regalia.export(regalia.load(EXAMPLES / "row.toml"), "out", target="three")
    result = in_node("""
        const play = (hero, between = () => {}) => Array.from({ length: 30 }, () => (between(), hero.step(0.02)))[29];
        const alone = play(spawn("Move"));
        const other = await load("row");
        const crowd = [];
        const among = play(spawn("Move"), () => {
            for (let count = 0; count < 5; count++) crowd.push(spawn(other.rig.clips[0].name, other));
            crowd.at(-1).step(0.1);
        });
        const size = solver.f32.length;
        for (const { live } of crowd.splice(0)) live.dispose();
        for (let count = 0; count < 150; count++) spawn(null, other);
        return { alone, among, growth: solver.f32.length - size };""")
    assert result["alone"] == result["among"]
    assert result["growth"] == 0


def test_what_does_not_fit_is_refused_by_name():
    rope()
    regalia.export(regalia.load(EXAMPLES / "row.toml"), "out", target="three")
    version = CompiledRig.VERSION
    for name in ("rig.rig", "regalia.wasm"):
        Path("out", f"old_{name}").write_bytes(
            Path("out", name).read_bytes().replace(b'"layout": %d' % version, b'"layout": 1')
        )
    messages = in_node("""
        const hero = spawn();
        return Promise.all([
            () => new regalia.Rig(read("old_rig.rig"), solver),
            () => regalia.Solver.load(read("old_regalia.wasm")),
            () => new regalia.Rig(read("rig.rig").subarray(0, 5000), solver),
            () => new regalia.Rig(read("rig.glb"), solver),
            async () => rig.attach((await load("row")).gltf.scene),
            () => hero.live.socket("hand"),
            () => (hero.live.floor = 0),
            () => hero.live.update(NaN),
            () => ((hero.root.position.x = NaN), hero.live.update(0.1)),
            () => (hero.live.dispose(), hero.live.update(0.1)),
        ].map(refusal));""")
    expected = [
        f'rig of "rig" is of version 1, from Regalia .*, but regalia.wasm is of version {version}',
        f"regalia.wasm is of version 1, from Regalia .*, but regalia.js is of version {version}",
        "cut short",
        "not a .rig file",
        "not the one that the rig of .* was exported with",
        'no socket "hand". It has: none',
        "Give its definition `ground = 0`",
        "not NaN",
        "is not a number",
        "disposed of",
    ]
    assert [bool(re.search(each, message or "")) for each, message in zip(expected, messages, strict=True)] == [
        True
    ] * 10


def test_the_folder_has_a_plain_bake_and_a_rig_with_no_keys():
    character = rigs.character(rigs.links("r", 5), rigs.chain("r0"), clips=[SWAY])
    written = {path.as_posix() for path in regalia.export(character, "out", target="three", name="../a:b")}
    assert written >= {"out/_a_b.glb", "out/_a_b.rig", "out/regalia.wasm", "out/regalia.d.ts", "out/index.html"}
    rigs.baked(character)
    assert_allclose(Gltf("out/_a_b.glb").vertices("Move", 0.7), Gltf("baked.glb").vertices("Move", 0.7))
    data = Path("out/_a_b.rig").read_bytes()
    start = 8 + int.from_bytes(data[4:8], "little")
    described = json.loads(data[8:start])
    rig = CompiledRig.from_memory(np.frombuffer(data, np.uint8, described["shared"]["scratch"], start))
    assert (len(rig.keyframes), len(rig.driver_lanes)) == (0, 5)
    assert [(clip["name"], clip["loops"]) for clip in described["clips"]] == [("Move", True)]


def test_a_wrong_target_or_folder_is_refused_and_no_input_is_replaced():
    character = rigs.character(rigs.links("r", 2), rigs.chain("r0"), clips=[SWAY])
    with pytest.raises(RegaliaError, match=r"no export for 'tree'. Did you mean 'three'"):
        regalia.export(character, "out", target="tree")
    with pytest.raises(RegaliaError, match="is a file"):
        regalia.export(character, "rig.toml", target="three")
    regalia.write(character.model, "hero.glb")
    with (
        pytest.warns(RegaliaWarning, match="nothing will be live"),
        pytest.raises(RegaliaError, match="one of the inputs"),
    ):
        regalia.export(regalia.load("hero.glb"), ".", target="three")
    assert not Path("index.html").exists()


def test_the_declarations_are_those_of_the_script():
    judges.need(judges.has_node(), judges.NODE_TOOLS)
    command = [
        judges.NODE / "node_modules/.bin/tsc",
        "--project",
        judges.ROOT / "tsconfig.declarations.json",
        "--outDir",
        "made",
    ]
    subprocess.run(command, check=True)
    assert Path("made/regalia.d.ts").read_text() == (STATIC / "regalia.d.ts").read_text()


@pytest.fixture
def served():
    """The address of the folder `out`."""
    handler = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory="out")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_in_the_page_a_cape_flies_and_swings_forward_at_a_sudden_stop(browser, served):
    judges.need(threejs.has_three(), "three.js, which installing Regalia takes from npm")
    knight, name, clip = regalia.load(rigs.EXAMPLE / "knight.toml", solver="rods"), "Sir 'A&amp;B' {name}", "<b>Run</b>"
    run = next(each for each in knight.model.clips if each.name == "Run")
    regalia.write(dataclasses.replace(knight.model, clips=(dataclasses.replace(run, name=clip),)), "more.glb")
    regalia.export(knight, "out", target="three", clips="Run")
    regalia.export(regalia.load(knight.definition, clips="more.glb", solver="rods"), "out", target="three", name=name)
    Path("out/manual.js").write_text((judges.ROOT / "docs/three.md").read_text().split("```js")[1].split("```")[0])
    faults = []
    with browser.new_context(viewport={"width": 640, "height": 400}, device_scale_factor=0.5) as window:
        page = window.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda asked: asked.url.startswith((served, "blob:", "data:")) or faults.append(asked.url))
        page.goto(served)
        page.evaluate("""async () => {
            window.game = await import("./page.js");
            game.renderer.setAnimationLoop(null);
            window.hem = (frames) => Array.from({ length: frames }, () => {
                game.advance(1 / 60);
                const tip = game.hero.model.getObjectByName("cape_x02_y04");
                return game.hero.body.worldToLocal(tip.getWorldPosition(tip.position.clone())).z;
            });
        }""")
        standing = page.evaluate("hem(30)")[-1]
        page.keyboard.down("KeyD")
        running = page.evaluate("hem(90)")[-30:]
        page.keyboard.up("KeyD")
        stopping = page.evaluate("hem(180)")
        page.fill("#followers", "2")
        page.click("#teleport")
        assert page.evaluate("hem(2), game.draw(), game.followers.length") == 2
        picture = np.asarray(Image.open(io.BytesIO(page.screenshot())))[..., :3].astype(int)
        assert (page.title(), page.inner_text("h1")) == (name, name)
        page.evaluate("async () => (await import('./manual.js')).frame(1 / 60)")
        assert clip in page.inner_text("#run")
    assert faults == []
    assert np.mean(running) < standing - 0.1
    assert max(stopping) > standing + 0.02
    assert stopping[-1] == pytest.approx(standing, abs=0.03)
    assert (picture[..., 0] > picture[..., 2] + 60).sum() > 100
