"""The record, kept beside each output, of what it was made from."""

import contextlib
import hashlib
import importlib.metadata
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from regalia.formats.files import is_missing, write_bytes


def path_for(output: Path) -> Path:
    return output.parent / ".regalia" / f"{output.name}.json"


def _key(recipe: str) -> str:
    return hashlib.sha256(ascii((importlib.metadata.version("regalia"), recipe)).encode()).hexdigest()


def _digest(path: Path) -> str:
    """Content decides, since a checkout changes every file's time, and an edit need not change it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(
    output: Path, recipe: str, sources: Iterable[Path], misses: Iterable[tuple[str, str]], began: int, result: Any
) -> None:
    """Record a finished job. A source that was saved after the job `began` is recorded so that it never matches."""
    files = {
        str(path): "" if began <= path.stat().st_mtime_ns <= output.stat().st_mtime_ns else _digest(path)
        for path in sources
    }
    stamp = {"key": _key(recipe), "files": files | {str(output): _digest(output)}, "misses": sorted(misses)}
    write_bytes(path_for(output), json.dumps(stamp | {"result": result}).encode())


def read(output: Path, recipe: str) -> Any:
    """The recorded result, if the recipe, its files and the output are all as they were; or else None."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stamp = json.loads(path_for(output).read_bytes())
        if (
            stamp["key"] == _key(recipe)
            and all(_digest(Path(name)) == digest for name, digest in stamp["files"].items())
            and all(is_missing(*miss) for miss in stamp["misses"])
        ):
            return {key: stamp["result"][key] for key in ("errors", "warnings", "check", "savings")}
    return None
