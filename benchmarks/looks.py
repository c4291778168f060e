"""How the bakes of five real characters look, by an independent judge, and how often `check` agrees with it.

    python benchmarks/looks.py [--only KEY] [--solver rods|mesh] [--output FOLDER] [--clips] [--json]

Each character comes from `init`, or from its own definition, with no edit. The models and the judge, `clipping.py`,
are in `../shared`. A clip is clean to the judge if all of its frames are, and to `check` if it has no error.
"""

import argparse
import json
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from harness import HERE, python_peer

import regalia

SHARED = HERE.parents[1] / "shared"
CORPUS, JUDGE = SHARED / "corpus", SHARED / "tools" / "clipping.py"
MOVES = CORPUS / "gltf/mesh2motion/human-base-animations.glb"
TWELVE = (
    *("Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop", "Sprint_Loop", "Crouch_Fwd_Loop", "Dance_Loop"),
    *("Sword_Attack", "Jump_Land", "Sitting_Enter", "Fixing_Kneeling", "Roll", "Death01"),
)


class Subject(NamedTuple):
    #: In the corpus: a model and its parts for `init`, or a definition.
    files: tuple[str, ...]
    #: Those to take from `MOVES`; None for all of its own.
    clips: tuple[str, ...] | None = TWELVE


SUBJECTS = {
    "knight": Subject(("gltf/kaykit/Knight.glb",), None),
    "mage": Subject(("gltf/kaykit/Mage.glb",), None),
    "hair": Subject(("gltf/quaternius/body/Superhero_Female_FullBody.gltf", "gltf/quaternius/hair/Hair_Long.gltf")),
    "vroid": Subject(("gltf/rigs/vroid.glb",)),
    "grid": Subject(("cry/gamesdk/Objects/characters/human/sdk_attachment_tutorial/GridOfJoints_07_(cape+skirt).cdf",)),
}


def dressed(subject: Subject, solver: str, folder: Path) -> regalia.Character:
    files, moves = [CORPUS / name for name in subject.files], [MOVES] if subject.clips else []
    if files[0].suffix == ".cdf":
        return regalia.load(files[0], clips=moves, solver=solver)
    regalia.write(regalia.init(*files, clips=moves).definition, folder / "hero.toml")
    return regalia.load(folder / "hero.toml", solver=solver)


def measure(subject: Subject, solver: str, folder: Path) -> dict[str, Any]:
    """Bake and check a character, and have the bake judged. The files stay in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    character = dressed(subject, solver, folder)
    regalia.write(character.model, folder / "still.glb")
    start = time.perf_counter()
    baked = regalia.bake(character, clips=subject.clips)
    middle = time.perf_counter()
    report = regalia.check(character, clips=subject.clips)
    end = time.perf_counter()
    regalia.write(baked, folder / "baked.glb")
    files = folder / "still.glb", folder / "baked.glb"
    judged = python_peer("clipping", ["libigl", "numpy"], str(JUDGE), *files, Path("--json"))
    (folder / "check.json").write_text(json.dumps(report.as_dict(), indent=2))
    (folder / "judge.json").write_text(json.dumps(judged, indent=2))
    for name, row in judged["clips"].items():
        row["errors"] = sorted({f.kind for f in report.findings if f.clip == name and f.severity == "error"})
        row["agrees"] = (row["clean"] == row["frames"]) == (not row["errors"])
    agreeing = sum(row["agrees"] for row in judged["clips"].values())
    return judged | {"agreeing": agreeing, "bake_seconds": middle - start, "check_seconds": end - middle}


def lines(key: str, result: dict[str, Any], every_clip: bool) -> list[str]:
    """A character's figures, and then those of the clips on which the two disagree."""
    summary = (
        "{key:12} clean {clean_frames:6.1%}  worst area {worst_area:5.1%}  layers {layers:5.2%}  stretch {stretch:4.0%}"
        "  swing {swing:4.0%}  pop {pop:5.1%}  agree {agreeing}/{count}  bake {bake_seconds:.1f} s"
        "  check {check_seconds:.1f} s"
    )
    detail = (
        "  {mark} {name:34} clean {clean:3}/{frames:<3} body {body:5.1%}  floor {floor:5.1%}  pierced {pierced:<3}"
        " at {worst_time:.1f} s  check: {verdict}"
    )
    return [
        summary.format(key=key, count=len(result["clips"]), **result),
        *(
            detail.format(
                mark=" " if row["agrees"] else "!", name=name, verdict=", ".join(row["errors"]) or "passed", **row
            )
            for name, row in result["clips"].items()
            if every_clip or not row["agrees"]
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=SUBJECTS, action="append", help="measure this character alone")
    parser.add_argument("--solver", choices=("rods", "mesh"), action="append", help="use this solver alone")
    parser.add_argument("--output", type=Path, help="keep the definitions, bakes and reports in this folder")
    parser.add_argument("--clips", action="store_true", help="list every clip, not only where the two disagree")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    if not JUDGE.is_file():
        raise SystemExit(f"This needs the corpus and the judge in {SHARED}.")
    warnings.simplefilter("ignore", regalia.RegaliaWarning)
    results, stream = {}, sys.stderr if options.json else sys.stdout
    with tempfile.TemporaryDirectory() as temporary:
        for solver in options.solver or ("rods", "mesh"):
            agreeing = count = 0
            for name in options.only or SUBJECTS:
                key = f"{name}-{solver}"
                result = results[key] = measure(SUBJECTS[name], solver, (options.output or Path(temporary)) / key)
                agreeing, count = agreeing + result["agreeing"], count + len(result["clips"])
                print(*lines(key, result, options.clips), sep="\n", file=stream, flush=True)
            print(f"With {solver}, check and the judge agree on {agreeing} of {count} clips.", file=stream)
    if options.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
