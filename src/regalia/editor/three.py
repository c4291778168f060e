"""Where the page finds three.js: beside itself, if npm was there when Regalia was built, or else on a CDN."""

import json
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parent / "page"
#: The version, and the hash of each file that the page needs. The build hook reads this too.
_PINNED = json.loads((Path(__file__).parent / "three.json").read_text("utf-8"))
CDN = f"https://cdn.jsdelivr.net/npm/three@{_PINNED['version']}/"


def has_three() -> bool:
    return all((PAGE / "three" / name).is_file() for name in _PINNED["files"])


def import_map() -> dict[str, Any]:
    base = "./three/" if has_three() else CDN
    return {
        "imports": {"three": f"{base}build/three.module.js", "three/addons/": f"{base}examples/jsm/"},
        "integrity": {base + name: digest for name, digest in _PINNED["files"].items() if name.endswith(".js")},
    }
