"""Regalia's speed beside its peers, on one thread. Each ratio is the peer's time over ours, in the same run.

    python benchmarks/run.py [--json] [--only KEY]

The peers are installed by name into `.tools/`, apart from Regalia's own dependencies.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import bench_bake
import bench_cloth
import bench_dynamics
import bench_fbx
import bench_skinning
import bench_tree
import bench_wasm

BENCHMARKS = {
    "dynamics": bench_dynamics.run,
    "dynamics_uneven": bench_dynamics.uneven,
    "wasm": bench_wasm.run,
    "cloth": bench_cloth.run,
    "skinning": bench_skinning.run,
    "bake": bench_bake.run,
    "fbx": bench_fbx.many_takes,
    "fbx_mixamo": bench_fbx.mixamo,
    "rays": bench_tree.rays,
    "tree_build": bench_tree.tree_build,
    "closest": bench_tree.closest,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", choices=BENCHMARKS, action="append", help="run this benchmark alone")
    options = parser.parse_args()
    results = {}
    for key in options.only or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            ours, peer, note = BENCHMARKS[key](Path(folder))
        results[key] = {"ours": ours, "peer": peer, "ratio": peer / ours}
        line = f"{key:15} ours {ours * 1e3:9.4f} ms   peer {peer * 1e3:10.4f} ms   {peer / ours:6.1f}×   {note}"
        print(line, file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
