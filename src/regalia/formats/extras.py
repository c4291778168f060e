"""Optional packages."""

import importlib
from pathlib import Path
from typing import Any

from regalia.errors import RegaliaError, shown
from regalia.formats.observations import note


def load_extra(module: str, extra: str, path: Path | None, need: str) -> Any:
    """A module that an extra installs, or an error that says what needs it and how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        note(("import", module), lambda: "missing")  # A reader may go on without the file that needed it.
        where = f"{shown(path)}: " if path else ""
        raise RegaliaError(
            f'{where}{need}, which needs an extra. In your copy of Regalia, run: pip install ".[{extra}]" '
            "(docs/installing.md lists the systems that have to go without)."
        ) from None
