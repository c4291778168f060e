"""Blending, values from outside, sockets at run time, queries, crowds and saving."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regalia
from regalia import RegaliaError, geometry

import rigs
import shapes


def held(name, **turns):
    return rigs.clip(name, rotation={joint: [[0, 0, 0, z], [1, 0, 0, z]] for joint, z in turns.items()})


@pytest.fixture
def arms():
    parts = [rigs.part("left", "top", (0.5, 0, 0)), rigs.part("hand", "left", (0.5, 0, 0)), rigs.part("right", "top")]
    turn = rigs.clip("Turn", rotation={"left": [[0, 0, 0, 0], [1, 0, 0, 100]]})
    return rigs.character(
        parts, clips=[held("A", left=20, right=10), held("B", left=60), held("C", left=-40, hand=30, right=50), turn]
    )


def turns(hero, *joints):
    return [np.degrees(np.arctan2(*hero.joint(joint)[1::-1, 0])) for joint in joints]


def test_a_cross_fade_passes_through_the_middle_and_may_be_interrupted(arms):
    hero = rigs.started(arms, "A")
    hero.step(0.3)
    hero.play("B", fade=0.4)
    assert turns(hero, "left", "right") == pytest.approx([20, 10], abs=1e-3)
    hero.step(0.2)
    assert turns(hero, "left", "right") == pytest.approx([40, 5], abs=1e-3)
    hero.play("C", fade=1)
    assert turns(hero, "left") == pytest.approx([40], abs=1e-3)
    hero.step(0.5)
    assert turns(hero, "left", "right") == pytest.approx([10, 25], abs=1e-3)
    hero.step(0.5)
    assert turns(hero, "left", "right") == pytest.approx([-40, 50], abs=1e-3)


def test_speed_changes_without_a_jump(arms):
    hero = rigs.started(arms, "Turn", speed=2, time=0.1)
    hero.step(0.2)
    hero.speed = 0.5
    hero.step(0.2)
    assert (hero.time, turns(hero, "left")[0]) == pytest.approx((0.6, 60), abs=1e-3)


def test_a_layer_changes_only_its_mask_and_its_tracks(arms):
    hero = rigs.started(arms, "A")
    hero.layer("C", mask="left")
    assert turns(hero, "left", "hand", "right") == pytest.approx([-40, -10, 10], abs=1e-3)
    hero.layer("C", mask={"top": 0.5, "hand": 0})
    assert turns(hero, "left", "hand", "right") == pytest.approx([-10, -10, 30], abs=1e-3)
    hero.layer("B", number=1)
    assert turns(hero, "left", "right") == pytest.approx([60, 30], abs=1e-3)
    hero.layer(None)
    hero.layer(None, number=1, fade=1)
    hero.step(0.5)
    assert turns(hero, "left", "right") == pytest.approx([40, 10], abs=1e-3)


def test_a_supplied_pose_shows_at_once_and_moves_a_chain_as_a_clip_does_a_tick_later():
    path = rigs.curve(lambda t: (0.3 * np.sin(5 * t) ** 2, 0, 0), 2)
    rig = rigs.character(rigs.links("tail", 3), rigs.chain("tail0"), clips=[rigs.clip(offset={"top": path})])
    played, puppet = rigs.started(rig, "Move", loop=False), rig.spawn()
    puppet.pose([(0, 2, 0)], joints=["top"])
    expected = rigs.watch(played, lambda: played.joint("tail2")[:3, :3], 2)
    for frame, (_, x, _, _) in enumerate(path[1:]):
        puppet.step(0)
        puppet.pose([(x, 2, 0)], joints=["top"])
        puppet.step(1 / 60)
        assert puppet.joint("top")[0, 3] == pytest.approx(x, abs=1e-6)
        assert_allclose(puppet.joint("tail2")[:3, :3], expected[frame - 1] if frame else np.eye(3), atol=1e-3)
    puppet.pose()
    assert puppet.joint("top")[0, 3] == 0


def test_a_supplied_pose_bends_a_chain_at_a_joint_that_no_clip_moves():
    hero = rigs.character(rigs.links("tail", 4), rigs.chain("tail0", gravity=0, stiffness=50, damping=10)).spawn()
    half = np.radians(20)
    hero.pose(rotations=[(0, 0, np.sin(half), np.cos(half))], joints=["tail1"])
    rigs.watch(hero, lambda: 0, 4)
    assert turns(hero, "tail0", "tail1", "tail2") == pytest.approx([0, 40, 40], abs=0.1)
    hero.pose()
    rigs.watch(hero, lambda: 0, 4)
    assert turns(hero, "tail0", "tail1", "tail2") == pytest.approx([0, 0, 0], abs=0.1)


def test_morph_weights_and_tangents_after_morphing():
    positions, triangles, normals, uvs = shapes.torus()
    regalia.write(shapes.model_of(positions, triangles, normals, uvs, [positions[:, ::-1] * 0.3]), "torus.glb")
    crowd = regalia.load("torus.glb").spawn(2)
    crowd.morph({0: [0.0, 1.0]})
    crowd.move(rotation=(0, 90, 0))
    points, directions = crowd.vertices(normals=True)
    assert_allclose(points[1] - points[0], positions * [0.3, 0.3, -0.3], atol=1e-6)
    for number in (0, 1):
        expected = geometry.tangents(points[number], crowd.triangles(), directions[number], uvs)
        assert_allclose(crowd.tangents()[number], expected, atol=1e-6)
    with pytest.raises(RegaliaError, match="no mesh has the morph target 'smile'"):
        crowd.morph({"smile": 1})


def test_previous_vertices_are_those_of_the_step_before(knight):
    hero, twin = rigs.started(knight, "Run"), rigs.started(knight, "Run")
    for each in (hero, twin):
        each.move((0, 0, 0))
    for frame in range(5):
        before = twin.vertices()
        for each in (hero, twin):
            each.move((frame, 0, 0))
            each.step(0.02)
        assert_array_equal(hero.previous_vertices(), before)


def test_vertices_that_were_asked_for_before_follow_each_later_change(knight):
    asked, fresh = rigs.started(knight, "Run"), rigs.started(knight, "Run")
    start = asked.save()
    changes = [
        lambda hero: hero.step(0.2),
        lambda hero: hero.move((1, 0, 0)),
        lambda hero: hero.hide("sword"),
        lambda hero: hero.restore(start),
        lambda hero: hero.attach("sword", shapes.model_of(*shapes.cube())),
        lambda hero: hero.restore(start),
    ]
    for change in changes:
        asked.vertices(), asked.vertices("sword")
        change(asked), change(fresh)
        for name in (None, "sword"):
            assert_array_equal(asked.vertices(name), pickle.loads(pickle.dumps(fresh)).vertices(name))


def test_a_socket_swaps_hides_and_drops_its_model(knight):
    hero, cube = rigs.started(knight, "Run"), shapes.model_of(*shapes.cube())
    everything, sword = len(hero.vertices()), len(hero.vertices("sword"))
    hero.hide("sword")
    assert len(hero.vertices()) == everything - sword
    hero.hide("sword", False)
    hero.attach("sword", cube, rays=True)
    hero.step(0.3)
    frame = hero.socket("sword")
    assert_allclose(hero.vertices("sword"), shapes.cube()[0] @ frame[:3, :3].T + frame[:3, 3], atol=1e-5)
    assert hero.raycast((9, 1, 0), (-1, 0, 0)).attachment == "sword"
    hero.detach("sword")
    assert (len(hero.vertices()), len(hero.vertices("sword"))) == (everything - sword, 0)
    with pytest.raises(RegaliaError, match="Did you mean 'sword'"):
        hero.attach("swrod", cube)


def test_an_attached_character_swings(knight):
    hero = rigs.started(knight, "Run")
    hero.attach("sword", rigs.character(rigs.links("rope", 2), rigs.chain("rope0", angle=170, stiffness=0)))
    spans = rigs.watch(hero, lambda: np.linalg.norm(hero.vertices("sword")[0] - hero.vertices("sword")[-1]), 1)
    assert np.ptp(spans) > 0.01


def test_queries_meet_the_body_and_marked_attachments():
    prop = rigs.cuboids("prop.toml", [rigs.part("box")])
    marks = {"ghost": {}, "glass": {"collisions": True}, "shield": {"rays": True}}
    rig = rigs.character(
        [], *(rigs.socket(n, model=prop, position=[0, 0, 3 - i], **m) for i, (n, m) in enumerate(marks.items()))
    )
    crowd = rig.spawn(2)
    crowd.teleport([(1e6, 0, 0), (1e6, 2, 0)])
    hits = crowd.raycast([(1e6 + 0.01, 2, 9), (1e6, 9, 9)], (0, 0, -1))
    assert hits.attachment.tolist() == [["shield", ""], ["", ""]]
    assert hits.mesh.tolist() == [["box", ""], ["base", ""]]
    assert_allclose(hits.distance, [[7.98, np.inf], [8.98, np.inf]], atol=1e-5)
    assert_allclose(hits.point[0, 0], [1e6 + 0.01, 2, 1.02], atol=1e-5, rtol=0)
    assert (hits.normal[0, 0].tolist(), hits.material[0, 0], hits.triangle[0, 1]) == ([0, 0, 1], "#b0b0b0", -1)
    assert crowd.closest((1e6, 2, 9)).attachment.tolist() == ["glass", "glass"]
    touched = crowd.overlap_spheres([(1e6, 2, z) for z in (3, 2, 1, 0)], 0.1)
    assert set(zip(touched.instance, touched.query, touched.attachment, strict=True)) == {
        (0, 1, "glass"),
        (0, 3, ""),
        (1, 3, ""),
    }
    assert len(crowd.overlap_boxes((1e6, 2, 2), (0.1, 0.1, 0.1)).triangle) == 12


def test_rays_follow_the_pose(knight):
    hero, random = rigs.started(knight, "Run"), np.random.default_rng(0)
    origins, directions = random.normal([0, 1, 3], 0.2, (40, 3)), random.normal([0, 0, -1], 0.02, (40, 3))
    for _ in range(3):
        hero.step(0.21)
        corners = hero.vertices("body")[hero.triangles("body")]
        assert_allclose(
            hero.raycast(origins, directions).distance,
            shapes.ray_distances(corners, origins, directions).min(1),
            atol=1e-4,
        )


def lead(crowd, numbers):
    crowd.play([("Run", "Jump", "Idle")[n % 3] for n in numbers], time=numbers * 0.1, speed=1 + numbers / 10)
    for frame in range(30):
        crowd.move(np.outer(numbers, [frame / 100, 0, 1]))
        if frame == 10:
            crowd.play("Idle", fade=0.1, which=numbers % 2 == 1)
        crowd.step(0.013)
    return crowd.joints()


def test_motion_depends_on_neither_the_crowd_nor_the_threads(knight):
    together = lead(knight.spawn(7, threads=1), np.arange(7))
    assert_array_equal(lead(knight.spawn(7, threads=3), np.arange(7)), together)
    for number in range(7):
        assert_array_equal(lead(knight.spawn(1), np.array([number]))[0], together[number])
    assert np.abs(together[0] - together[3]).max() > 0.1


def test_a_step_allocates_no_array_and_views_follow_it(knight):
    crowd = knight.spawn(200, threads=1)
    crowd.play("Run", settle=0)
    origin, nodes = crowd.views()
    tracemalloc.start()
    crowd.step(0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000
    assert_array_equal(origin[:, None] @ nodes[:, sorted(knight.model.joints)], crowd.joints())


def test_reset_settles_some_instances_where_they_are(knight):
    crowd = knight.spawn(2)
    crowd.play("Idle", speed=0)
    crowd.step(0)
    settled = crowd.joints()
    crowd.move((0.3, 0, 0))
    crowd.step(0.1)
    crowd.reset(which=0)
    apart = np.abs(crowd.joints() - settled)[..., :3, :3].max((1, 2, 3))
    assert apart[0] < 1e-3 < 0.05 < apart[1]


def test_saving_restoring_and_pickling(knight):
    hero = rigs.started(knight, "Run")
    hero.layer("Jump", mask="chest", weight=0.5)
    hero.attach("sword", shapes.model_of(*shapes.cube()))
    hero.step(0.37)
    state, copy, fresh = hero.save(), pickle.loads(pickle.dumps(hero)), knight.spawn()
    expected = rigs.watch(hero, hero.vertices, 0.2)
    for each in (hero, fresh):
        each.restore(state)
    for each in (hero, fresh, copy):
        assert_array_equal(rigs.watch(each, each.vertices, 0.2), expected)
    for other, message in ((knight.spawn(2), "of 1 instances"), (rigs.character([]).spawn(), "not saved from this")):
        with pytest.raises(RegaliaError, match=message):
            other.restore(state)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda crowd: crowd.play(["Run"]), "one for each of the 3"),
        (lambda crowd: crowd.play("Run", speed=-1), "speed must be"),
        (lambda crowd: crowd.play("Run", which=5), "`which` must pick"),
        (lambda crowd: crowd.layer("Run", number=8), "from 0 to 7"),
        (lambda crowd: crowd.layer("Run", mask="chets"), "Did you mean 'chest'"),
        (lambda crowd: crowd.pose(rotations=np.full((2, 4), np.nan), joints=["hips", "chest"]), "rotations must be"),
        (lambda crowd: crowd.hide("nothing"), "no attachment, socket or mesh"),
        (lambda crowd: crowd.attach("sword", "sword.glb"), "Model or a Character"),
    ],
)
def test_bad_arguments(knight, call, message):
    with pytest.raises(RegaliaError, match=message):
        call(knight.spawn(3))


def rope():
    return rigs.character(rigs.links("rope", 2), rigs.chain("rope0", angle=170, stiffness=0))


def test_an_attached_character_feels_the_wind_and_a_reset_but_no_teleport(knight):
    def rope_after(act):
        hero = rigs.started(knight, "Idle")
        hero.attach("sword", rope())
        for step in range(70):
            if step < 60:
                hero.move((0, 0, step / 60))
            elif step == 60:
                act(hero)
            hero.step(1 / 60)
        return hero.vertices("sword") - hero.socket("sword")[:3, 3]

    onward = rope_after(lambda hero: hero.move((0, 0, 1)))
    assert_allclose(rope_after(lambda hero: hero.teleport((0.3, 0, 0))), onward, atol=1e-4)
    for act in (lambda hero: setattr(hero, "wind", (20, 0, 0)), lambda hero: hero.reset()):
        assert np.abs(rope_after(lambda hero, act=act: (hero.move((0, 0, 1)), act(hero))) - onward).max() > 0.005


@pytest.mark.parametrize("look", [lambda hero: hero.joint("head"), lambda hero: hero.previous_vertices()])
def test_looking_changes_no_later_motion(knight, look):
    def vertices(look):
        hero = knight.spawn()
        for act in (
            lambda: hero.play("Idle"),
            lambda: hero.attach("sword", rope()),
            lambda: setattr(hero, "wind", (8, 0, 0)),
            lambda: hero.pose(rotations=[(40, 0, 0)], joints="head"),
            lambda: hero.teleport((100, 0, 0)),
            lambda: hero.step(1 / 60),
        ):
            look(hero)
            act()
        return hero.vertices(), hero.previous_vertices()

    unwatched = vertices(lambda hero: None)
    np.testing.assert_array_equal(vertices(look), unwatched)
    assert np.abs(np.subtract(*unwatched)).max() < 0.02


def test_a_fade_is_kept_after_a_reset_and_before_the_first_step(knight):
    for prepare in (lambda hero: None, lambda hero: (hero.step(0.3), hero.reset())):
        hero = knight.spawn()
        hero.play("Run")
        prepare(hero)
        before = hero.joint("hand_r")
        hero.play("Idle", fade=1)
        assert_allclose(hero.joint("hand_r"), before, atol=1e-6)


def test_a_layer_that_has_ended_starts_again(knight):
    hero, hands = rigs.started(knight, None), []
    for _ in range(2):
        hero.layer("Jump")
        hero.step(0.5)
        hands.append(hero.joint("hand_r"))
        hero.step(3)
    assert_allclose(*hands, atol=1e-5)


def test_masks_that_are_no_longer_used_take_no_room(knight):
    hero, sizes = knight.spawn(), []
    for weight in np.linspace(0.1, 0.9, 20):
        hero.layer("Run", mask={"chest": weight})
        sizes.append(len(pickle.dumps(hero.save())))
    fresh = knight.spawn()
    fresh.layer("Run", mask={"chest": 0.9})
    assert max(sizes) == max(sizes[:3])
    assert_allclose(hero.joints(), fresh.joints(), atol=1e-6)


def test_a_swapped_model_keeps_the_marks_of_its_socket():
    prop = rigs.cuboids("prop.toml", [rigs.part("box")])
    crowd = rigs.character([], rigs.socket("shield", model=prop, position=[0, 0, 3], rays=True)).spawn(3)
    crowd.teleport((0, 5, 0), which=(1, 2))
    for rays, met in ((None, "shield"), (False, "")):
        crowd.attach("shield", regalia.read(prop), rays=rays)
        assert crowd.raycast((0, 2, 9), (0, 0, -1)).attachment.tolist() == [met, "", ""]
