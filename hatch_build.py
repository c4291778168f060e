"""The build hook that takes three.js from npm, so that the editor and exported pages need no network.

Without npm the build goes on, and those pages load the same files from a CDN.
"""

import base64
import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def _digest(data: bytes) -> str:
    return "sha384-" + base64.b64encode(hashlib.sha384(data).digest()).decode()


def _fetched(version: str, files: dict[str, str]) -> dict[str, bytes]:
    if not (npm := shutil.which("npm")):
        raise OSError("there is no npm")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [npm, "pack", "--silent", f"three@{version}"], cwd=folder, check=True, capture_output=True, timeout=120
        )
        with tarfile.open(Path(folder, f"three-{version}.tgz")) as package:
            contents = {name: member.read() for name in files if (member := package.extractfile(f"package/{name}"))}
    if {name: _digest(data) for name, data in contents.items()} != files:
        raise OSError("its files are not the pinned ones")
    return contents


class ThreeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        package = Path(self.root, "src", "regalia", "threejs")
        pinned, folder = json.loads((package / "pinned.json").read_text("utf-8")), package / "files"
        if all(
            (folder / name).is_file() and _digest((folder / name).read_bytes()) == digest
            for name, digest in pinned["files"].items()
        ):
            return
        shutil.rmtree(folder, ignore_errors=True)
        try:
            for name, data in _fetched(pinned["version"], pinned["files"]).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
        except (OSError, KeyError, subprocess.SubprocessError, tarfile.TarError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            self.app.display_warning(f"three.js was left out ({error}), so pages will load it from a CDN.")
