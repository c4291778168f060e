"""Output. Results go to standard output; warnings and errors go to standard error.

Names come from files, so they are always shown as text: never as markup, and never as control codes.
"""

import contextlib
import json
import re
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from regalia.cli.streams import Guarded, guarded_streams
from regalia.errors import RegaliaError, RegaliaWarning, counted

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_warnings: list[str] = []


def as_text(value: object) -> str:
    """A value on one line, with control codes escaped."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def _print(line: str, stream: Any) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def say(line: str = "") -> None:
    _print(as_text(line), sys.stdout)


def say_json(values: object) -> None:
    print(json.dumps(values, indent=2))


def complain(label: str, message: str) -> None:
    _print(f"{label}: {as_text(message.strip())}", Guarded(sys.stderr, has_results=False))


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that line up. A row is never wrapped, so that it can be searched for."""
    from rich.cells import cell_len

    cells = [list(heads), *([as_text(cell) for cell in row] for row in rows)]
    for column in range(len(heads)):
        width = max(cell_len(row[column]) for row in cells)
        is_numeric = all(re.fullmatch(r"[-\d.,]+%?", row[column]) for row in cells[1:])
        for row in cells:
            padding = " " * (width - cell_len(row[column]))
            row[column] = padding + row[column] if is_numeric else row[column] + padding
    for row in cells:
        say(("  " + "  ".join(row)).rstrip())


@contextlib.contextmanager
def listening() -> Iterator[None]:
    """Show each of the library's warnings once, and guard the standard streams."""
    _warnings.clear()
    with guarded_streams(), warnings.catch_warnings():
        warnings.simplefilter("always", RegaliaWarning)
        others = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
            if not issubclass(category, RegaliaWarning):
                others(message, category, *where, **more)
            elif str(message) not in _warnings:
                _warnings.append(str(message))
                complain("warning", str(message))

        warnings.showwarning = show
        yield


def for_shell(argument: str) -> str:
    """An argument as it is typed. Windows has only double quotes."""
    quoted = shlex.quote(argument)
    return f'"{argument}"' if sys.platform == "win32" and quoted != argument else quoted


def refuse_warnings(strict: bool) -> None:
    """With --strict, stop if there has been a warning."""
    if strict and _warnings:
        raise RegaliaError(f"stopped by --strict, after {counted(len(_warnings), 'warning')}.")
