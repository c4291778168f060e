"""A program that uses every name and argument that the first release did not have."""

from pathlib import Path

import regalia

BODY = Path(__file__).parents[1] / "version_1" / "body.toml"

tail = regalia.ChainAttachment(name="tail", joint="tail1", fabric=regalia.Fabric(preset="rope", gap=0.01), reach=0.2)
character = regalia.load(regalia.Definition(base=BODY, attachments=[tail]), solver="mesh")
report = regalia.check(character, thresholds=regalia.Thresholds(area=0.02), progress=lambda done, total: None)
assert (character.model.hidden, character.model.variants) == (frozenset(), ())
selection = regalia.Selection(material=["*"], joint=["*"], box=regalia.Box(low=(-9, -9, -9), high=(9, 9, 9)), piece=1)
stroke = regalia.Stroke(layer="reach", reach=0.2, within="mesh", radius=5, path=[(0, 1, 0)])
cloth = regalia.ClothAttachment(
    name="cape", mesh=["flag"], select=selection, paint=[stroke], double_sided=True, weight={"*": 0.5}
)
flag = regalia.SkinAttachment(name="flag", model=Path(__file__).parent / "flag.toml", joints={"prop": "head"})
regalia.load(regalia.Definition(base=BODY, attachments=[flag, cloth], joins=True, follows={"Walk": ["W*"]}))
free = regalia.load(regalia.Definition(base=BODY, attachments=[tail], plant_feet=False))
regalia.export(free, "game", target="three", name="body", clips="Walk", fps=30, loop=None, settle=1, progress=None)
bib = regalia.SkinAttachment(
    name="bib",
    model=Path(__file__).parent / "bib.toml",
    covers=True,
    weights="transfer",
    position=(0, 1.1, 0.1),
    rotation=(5, 0, 0),
)
dressed = regalia.load(regalia.Definition(base=BODY, attachments=[bib], thresholds=regalia.Thresholds(skin=50)))
optimized = regalia.optimize(dressed.model, tolerance=1, meshopt=False)
regalia.write(optimized.model, "small.glb", png=True)
saved = optimized.savings.before.bytes - optimized.savings.after.bytes
signed = regalia.load(regalia.Definition(base=BODY, licence=regalia.Licence(title="Body", worn_by="everyone")))
regalia.export(signed, "project", target="godot")
