"""A program that uses every name that version 1 exports. It writes into the working folder."""

import pickle
import warnings
from pathlib import Path

import numpy as np

import regalia
from regalia import geometry

HERE = Path(__file__).parent

# Definitions, read and built in code.
written = regalia.read_definition(HERE / "definition.toml", roots=[HERE])
regalia.write(written, "copy.toml", roots=[HERE])
assert [each.name for each in regalia.read_definition("copy.toml").attachments[:3]] == ["hair", "cape", "lantern"]
attachments = [
    regalia.SkinAttachment(name="hair", model=HERE / "part.toml", joints={"skull": "head"}),
    regalia.SkinAttachment(name="cape", model=HERE / "flag.toml", joints={"prop": "head"}),
    regalia.JointAttachment(name="grip", joint="arm_l", position=(0, -0.5, 0), model=HERE / "prop.toml", rays=True),
    regalia.JointAttachment(name="clear", joint="tail1", projection=regalia.Projection(radius=0.01)),
    regalia.FaceAttachment(name="badge", position=(0, 1.3, 0.1), spring=regalia.Spring(range=0.01, collide=())),
    regalia.LozengeAttachment(name="ball", joint="hips", radius=0.05),
    regalia.ChainAttachment(name="tail", joint="tail1", pendulum=regalia.Pendulum(stiffness=regalia.Ramp(40, 20))),
    regalia.RowAttachment(name="skirt", joint="skirt_x00_y*", cycle=True),
    regalia.ClothAttachment(name="cloth", mesh="cape", grid=(3, 3)),
]
definition = regalia.Definition(
    base=HERE / "body.toml", material=regalia.MaterialOverride(roughness=0.5), attachments=attachments
)
character = regalia.load(
    definition,
    clips=[HERE / "moves.toml"],
    roots=[HERE],
    bind={"belt": HERE / "prop.toml"},
    values={"reach": 1},
    meshes=(),
    texture_size=128,
    raw_brushes=False,
)
assert isinstance(pickle.loads(pickle.dumps(character)), regalia.Character)
assert (character.clips, character.sockets, "hips" in character.joints) == (
    ["Walk", "Turn"],
    ["belt", "grip", "clear", "badge"],
    True,
)
assert character.definition.attachments[2].name == "grip"
assert isinstance(regalia.change_socket(character, "grip", "face").attachments[2], regalia.FaceAttachment)
with warnings.catch_warnings():
    warnings.simplefilter("ignore", regalia.RegaliaWarning)
    draft = regalia.init(HERE / "body.toml", HERE / "prop.toml", clips=[], roots=[HERE])
assert (draft.definition.attachments[0].name, bool(draft.found and draft.missing and draft.sources)) == ("prop", True)
try:
    regalia.load("none.toml")
except regalia.RegaliaError as error:
    refusal = str(error)
assert "none.toml" in refusal

# Baking, checking and drawing.
options = {"clips": ["Walk"], "fps": 30, "loop": True, "settle": 2, "progress": lambda done, total: None}
regalia.write(regalia.bake(character, **options), "baked.glb")
report = regalia.check(character, thresholds=regalia.Thresholds(overlap=1000), **options)
assert isinstance(report, regalia.Report)
assert report.as_dict()["passed"] == report.passed == all(each.severity != "error" for each in report.findings)
assert (report.figures[0].clip, report.figures[0].overlap_mm >= 0, report.thresholds.overlap) == ("Walk", True, 1000)
report.plot("plot.png")
picture = regalia.render(
    character, "a.png", clip="Walk", time=0.5, view=(30, 10), size=(32, 24), debug=True, depth=1, eye=None
)
assert picture.shape == (24, 32, 3)
assert regalia.render(character.model, sheet=2, fps=10, view="front", size=16, progress=None).shape == (16, 32, 3)

# Models.
model = regalia.read("baked.glb", roots=[], bind={}, values={}, meshes=(), texture_size=None, raw_brushes=False)
assert isinstance(model, regalia.Model)
head = [node.name for node in model.nodes].index("head")
hips, node = model.nodes[head].parent, model.nodes[head]
assert np.allclose([*node.translation, *node.rotation, *node.scale], model.rest[head])
assert np.allclose(model.rest_world[head][:3, 3], [0, 1.5, 0])
assert (model.parents[head], model.ancestors(head)[0], model.unique_name(head)) == (hips, hips, "head")
assert head in set(model.children[hips]) & set(model.subtree(hips)) & model.joints
assert (model.clips[0].name, model.clips[0].start, model.clips[0].end, node.socket) == ("Walk", 0, 1, "")
track = model.clips[0].tracks[0]
assert (track.path in ("translation", "rotation"), len(track.times), track.node >= 0) == (True, len(track.values), True)
assert (model.copyright, dict(model.licence), model.sources[0].name) == ("", {}, "baked.glb")
assert sorted(character.model.controls) == ["lean", "look"]

# Instances.
hero = character.spawn()
assert isinstance(hero, regalia.Instance)
assert np.allclose(hero.socket("grip")[:3, 3], [0.2, 0.95, 0])
hero.play("Walk", fade=0.2, speed=1, loop=True, time=0, settle=1)
hero.layer("Turn", mask={"hips": 0.5}, weight=0.5, fade=0.1, speed=1, loop=False, time=0, number=1)
hero.speed, hero.wind = 2, (1, 0, 0)
hero.step(0.25)
assert (hero.time, hero.speed, hero.wind[0]) == (0.5, 2, 1)
state, before = hero.save(), hero.vertices()
hero.move((1, 0, 0), (0, 90, 0))
hero.teleport(position=(5, 0, 0), rotation=(0, 0, 0, 1))
hero.pose(translations=[(0, 0.6, 0)], rotations=[(0, 0, 0)], scales=[(1, 1, 1)], joints=["head"])
hero.control("lean", 10)
hero.morph({}, mesh=None)
hero.attach("grip", regalia.read(HERE / "prop.toml"), rays=True, collisions=True)
hero.detach("belt")
hero.hide("hair", hidden=True)
hero.reset(settle=0.5)
hero.step(0.1)
hero.restore(state)
assert np.array_equal(hero.vertices(), before)
positions, normals = hero.vertices("cape", normals=True)
assert positions.shape == normals.shape == hero.previous_vertices("cape").shape
assert hero.tangents("cape").shape == (len(hero.triangles("cape")), 3, 4)
origin, nodes = hero.views()
assert np.allclose(origin @ nodes[head], hero.joint("head"))
assert hero.joints().shape == (len(character.joints), 4, 4)
centre = hero.joint("hips")[:3, 3] + (0, 0.2, 0)
hit = hero.raycast(centre + np.array([0, 0, 3]), (0, 0, -1), reach=5)
assert (hit.attachment, hit.mesh, hit.triangle >= 0, len(hit.point), len(hit.normal)) == ("", "body", True, 3, 3)
assert hero.closest(centre, reach=1).distance < hit.distance
assert len(hero.overlap_spheres([centre], [0.3]).triangle) > 0
assert set(hero.overlap_boxes([centre], [(0.3, 0.3, 0.3)], rotations=(0, 0, 0)).query) == {0}
crowd = character.spawn(3, threads=2)
crowd.play(["Walk", "Turn"], which=[0, 2])
crowd.step(0.1)
assert crowd.vertices().shape == (3, *before.shape)

# Geometry.
prop = regalia.read(HERE / "prop.toml")
(index,) = (number for number, node in enumerate(prop.nodes) if node.geometry)
mesh = geometry.Mesh(prop, index, level=0)
points, triangles = mesh.positions, mesh.triangles
assert np.allclose(prop.rest_vertices(index), points)
assert np.allclose(prop.palette(index), np.eye(4))
edges, planes = geometry.edges(points, triangles), geometry.planes(points, triangles, tolerance=1e-5)
assert np.array_equal(edges[0], mesh.edges[0])
assert np.array_equal(planes[0], mesh.planes[0])
assert len(geometry.silhouette(edges, planes, (9, 9, 9))) == len(mesh.silhouette((9, 9, 9))) == 6
surfaces = geometry.surface_index(points, triangles, normals=mesh.normals, uvs=mesh.uvs)
assert surfaces.max() == mesh.surface_index.max() == 5
shared = geometry.shared_index(points, surfaces=surfaces)
assert np.array_equal(shared, mesh.shared_index)
assert np.allclose(geometry.smooth_normals(points, triangles, shared=shared), mesh.smooth_normals)
assert geometry.tangents(points, triangles, mesh.normals, mesh.uvs).shape == mesh.tangents.shape == (12, 3, 4)
assert np.allclose(geometry.planar_uvs([(1, 2, 3)], (0, 0, 0), (1, 0, 0), (0, 1, 0), pan=(1, 0), size=(2, 2)), 1)
assert np.allclose(geometry.proxy_frames(geometry.proxy_triangles(np.eye(4), size=2)), np.eye(4))
assert len(geometry.simplify(points, triangles, 1, attributes=None, normals=None, poses=()).triangles) == 12
gold = regalia.Material(name="gold", color=(1, 0.8, 0.2, 1), metallic=1, roughness=0.3)
assert (len(geometry.Mesh(mesh.with_material(mesh.surface_of(0), gold), index).segments), gold.textures()) == (2, [])
mapped = mesh.with_mapping([0], (0, 0, 0), (1, 0, 0), (0, 1, 0), pan=(0, 0))
with warnings.catch_warnings():
    warnings.simplefilter("ignore", regalia.RegaliaWarning)
    regalia.write(geometry.with_lods(geometry.with_tangents(mapped), [0.5]), "prop.gltf")
try:
    mesh.selection("wing")
except regalia.RegaliaError as error:
    refusal = str(error)
assert "wing" in refusal
tree = geometry.CollisionTree(points, triangles)
tree.refit(points + np.array([0, 0, 1]))
assert np.allclose(tree.points(tree.raycast((0, -0.1, 5), (0, 0, -1), reach=9)), (0, -0.1, 1.01))
assert np.allclose(mesh.tree.closest((0, 1, 0), reach=2).distance, 1)
assert len(tree.overlap_spheres([(0, 0, 1)], [9])) == len(tree.overlap_boxes([(0, 0, 1)], [(9, 9, 9)], (0, 0, 0))) == 12
assert tree.boxes()[0].shape[1:] == (2, 3)
