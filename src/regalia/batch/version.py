"""Which Regalia this is."""

import functools
import hashlib
import importlib.metadata
from pathlib import Path

import regalia


@functools.cache
def version() -> str:
    """The release's number and a digest of the code, such as `0.1.0+3f2a9c01d4e7`.

    Regalia is installed from clones, and all those between two releases have the same number.
    """
    package, digest = Path(regalia.__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("[!.]*.py")):
        # Git gives a clone on Windows other line endings.
        digest.update(name.encode() + b"\0" + (package / name).read_bytes().replace(b"\r\n", b"\n") + b"\0")
    return f"{importlib.metadata.version('regalia')}+{digest.hexdigest()[:12]}"
