"""Keeping the cost of a fault to the term, key, animation or neighbouring file that has it."""

import contextlib
from collections.abc import Iterator

from regalia.errors import RegaliaError
from regalia.formats.json_text import JsonFile

#: Once a file's report has this many lines, further faults are counted without their causes.
_MOST_LINES = 12


@contextlib.contextmanager
def dispensable(file: JsonFile, what: str) -> Iterator[None]:
    """If the block raises a `RegaliaError`, count `what` as left out of the file, with the cause, and go on."""
    try:
        yield
    except RegaliaError as error:
        cause = str(error).removeprefix(f"{file.where}: ").removesuffix(" Export the file again.").rstrip(".")
        line = f"{what}, since {cause}"
        is_listed = line in file.left_out or len(+file.left_out) < _MOST_LINES
        file.left_out[line if is_listed else f"{what}, for other faults"] += 1
