"""The files under the asset roots, for the page to choose from."""

import os
from pathlib import Path
from typing import Any

from regalia.editor.session import Session
from regalia.errors import RegaliaError
from regalia.formats import images, registry
from regalia.formats.files import Files

_SUFFIXES = {*registry.extensions(), *images.SUFFIXES}
#: The most folders, and files, in one listing, so that a huge folder does not stall the page.
_MOST = 5000


class Forbidden(RegaliaError):
    """The page has asked for something outside the asset roots."""


def listing(session: Session, folder: str) -> dict[str, Any]:
    """The folders and readable files in a folder; or for "", the roots. Links that lead outside are left out."""
    files = Files(root for root in session.roots if root.is_dir())
    roots = list(dict.fromkeys(root.resolve() for root in files.roots))
    roots = [root for root in roots if not any(other in root.parents for other in roots)]
    if not folder and len(roots) > 1:
        return {
            "folder": "",
            "up": None,
            "folders": [{"name": root.name or str(root), "path": str(root)} for root in roots],
            "files": [],
        }
    if folder and not files.allows(Path(folder)):
        raise Forbidden("that folder is outside the asset roots. Add it first, here or with --root.")
    here = Path(folder).resolve() if folder else roots[0]
    try:
        paths = [here / name for name in sorted(os.listdir(here), key=str.casefold) if not name.startswith(".")]  # noqa: PTH208
    except OSError as error:
        raise RegaliaError(f"{here.name} cannot be listed: {error.strerror}.") from None
    paths = [path for path in paths if not path.is_symlink() or files.allows(path)]
    return {
        "folder": str(here),
        "up": str(here.parent) if here not in roots else "" if len(roots) > 1 else None,
        "folders": [{"name": path.name, "path": str(path)} for path in paths if path.is_dir()][:_MOST],
        "files": [
            {"name": path.name, "path": session.file.reference_to(path)}
            for path in paths
            if path.suffix.lower() in _SUFFIXES and path.is_file()
        ][:_MOST],
    }
