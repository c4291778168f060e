"""How far the Knight's cape is from Regalia's live motion, in three-vrm and in Godot. It prints the manual's table.

python benchmarks/spring_bones.py Knight.glb
"""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import regalia
from regalia.exporting.springs.trials import unsimulated
from regalia.runtime.character import rig_of

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import engines

RUNS = {
    "Idle": engines.run("Idle"),
    "A jump": engines.run("Jump_Full_Short"),
    "A walk and a stop": engines.run("Walking_A", speed=0.7),
    "A half turn on the spot": engines.run("Idle", turn=180),
    "A run, a turn and a dead stop": engines.run("Running_A", speed=2.9, turn=120),
    "Sitting down on the floor": engines.run("Sit_Floor_Down", loops=False),
    "Falling on his back": engines.run("Death_A", loops=False),
}


def main(path: Path) -> None:
    knight, runs = regalia.load(regalia.init(path).definition), list(RUNS.values())
    tips = [node.name for node in knight.model.nodes if re.fullmatch(r"cape_(x\d\d_y0[2-9]|end\d\d)", node.name)]
    regalia.write(knight, "knight.vrm")
    results = {"three-vrm": engines.in_three_vrm("knight.vrm", runs=runs, watched=tips)[0]["runs"]}
    if engines.GODOT:
        regalia.export(knight, "knight", target="godot", name="knight", clips=[run["clip"] for run in runs])
        results["Godot"] = engines.in_godot("knight", "knight", runs=runs, watched=tips)["runs"]
    results["A stiff cape"] = engines.in_regalia(regalia.Character(unsimulated(rig_of(knight))), runs, tips)
    ours = engines.in_regalia(knight, runs, tips)
    print(f"| | {' | '.join(results)} |\n|---|{'---|' * len(results)}")
    for number, name in enumerate(RUNS):
        apart = [1000 * engines.apart(ours[number], each[number]) for each in results.values()]
        print(f"| {name} | {' | '.join(f'{each.mean():,.0f} ({each.max():,.0f})' for each in apart)} |")


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(source)
