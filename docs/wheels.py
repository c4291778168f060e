"""Rewrites the table in installing.md, by resolving the dependencies for each system with wheels alone.

Run it with `uv run python docs/wheels.py`. It asks the package index that uv is set up for, and installs nothing.
It fails if the extras stop an install that works without them.
"""

import itertools
import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PAGE = Path(__file__).parent / "installing.md"
PROJECT = Path(__file__).parent.parent / "pyproject.toml"
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
#: By what the page calls them.
SYSTEMS = {
    "Linux, x86-64": "x86_64-manylinux_2_28",
    "Linux, ARM64": "aarch64-manylinux_2_28",
    "Linux with musl, x86-64": "x86_64-unknown-linux-musl",
    "Linux with musl, ARM64": "aarch64-unknown-linux-musl",
    "Windows, x86-64": "x86_64-pc-windows-msvc",
    "Windows, ARM64": "aarch64-pc-windows-msvc",
    "macOS, Apple silicon": "aarch64-apple-darwin",
    "macOS, Intel": "x86_64-apple-darwin",
}
_MACOS = "12.0"


def resolved(platform: str, python: str, *flags: str) -> set[str] | None:
    """The names of the packages that would be installed, or None if wheels do not suffice."""
    command = ["uv", "pip", "compile", str(PROJECT), "--quiet", "--no-header", "--no-annotate", *flags]
    command += ["--only-binary", ":all:", "--python-platform", platform, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": _MACOS}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if result.returncode == 0:
        return {line.partition("==")[0] for line in result.stdout.split()}
    if "No solution found" not in result.stderr:  # An index that does not answer says nothing about wheels.
        sys.exit(result.stderr)
    return None


def cell(platform: str, python: str) -> str:
    if (packages := resolved(platform, python, "--all-extras")) is None:
        if resolved(platform, python) is not None:
            sys.exit(f"An extra has no wheel for Python {python} on {platform}. Give it a marker in pyproject.toml.")
        return "No"
    extras = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["optional-dependencies"]
    names = [re.split(r"[^\w-]", each)[0] for extra, listed in extras.items() if extra != "all" for each in listed]
    lacking = [name for name in names if name.lower() not in packages]
    return f"Without {', '.join(lacking)}" if lacking else "Yes"


def main() -> None:
    with ThreadPoolExecutor(len(SYSTEMS)) as pool:
        jobs = {key: pool.submit(cell, SYSTEMS[key[0]], key[1]) for key in itertools.product(SYSTEMS, PYTHONS)}
    rows = [[system, *(jobs[system, python].result() for python in PYTHONS)] for system in SYSTEMS]
    heads = ["System", *(f"Python {python}" for python in PYTHONS)]
    lines = [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", *(f"| {' | '.join(row)} |" for row in rows)]
    table = "\n".join(lines) + "\n"
    PAGE.write_text(re.sub(r"^\| System .*\n(\|.*\n)*", table, PAGE.read_text("utf-8"), flags=re.MULTILINE), "utf-8")
    print(table, end="")


if __name__ == "__main__":
    main()
