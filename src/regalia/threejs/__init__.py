"""Where a page finds three.js: in `three/` beside itself, if npm was there when Regalia was built, or else on a CDN."""

import json
from pathlib import Path
from typing import Any

#: What is to be in `three/`.
FOLDER = Path(__file__).parent / "files"
#: The version, and the hash of each file that pages need. The build hook reads this too.
_PINNED = json.loads((Path(__file__).parent / "pinned.json").read_text("utf-8"))
CDN = f"https://cdn.jsdelivr.net/npm/three@{_PINNED['version']}/"


def has_three() -> bool:
    return all((FOLDER / name).is_file() for name in _PINNED["files"])


def files() -> dict[str, bytes]:
    """By their paths from a page. There are none if it is to use the CDN."""
    return {f"three/{name}": (FOLDER / name).read_bytes() for name in _PINNED["files"]} if has_three() else {}


def import_map() -> dict[str, Any]:
    base = "./three/" if has_three() else CDN
    return {
        "imports": {"three": f"{base}build/three.module.js", "three/addons/": f"{base}examples/jsm/"},
        "integrity": {base + name: digest for name, digest in _PINNED["files"].items() if name.endswith(".js")},
    }
