"""Bytes to text."""

import re
from pathlib import Path

from regalia.errors import shown, warn

#: What a text file may be in. A few accented letters fit dozens of code pages, so only one is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
#: Western languages put accented letters among plain ones. A word of another alphabet becomes a run of them.
_RUN = r"(?P<run>[^\x00-\x7f]{3,}|\ufffd)"


def decode_text(data: bytes) -> str:
    """The text of a file that people edit, in Unicode or Windows-1252. Bytes that are not text become nonsense."""
    import chardet

    # Something must follow the last byte, or Windows-1252's "é" there would pass for the start of cut-off UTF-8.
    sample = data + data[:4]
    encoding = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"]
    return data.decode(encoding or "cp1252", "replace")


def file_text(path: Path, data: bytes, comment: str = "(?!)") -> str:
    """`decode_text`, with a warning if a word has come out as nonsense, as those of other code pages do.

    `comment` is a regular expression for the format's comments, in which nonsense does no harm.
    """
    text = decode_text(data)
    if len(text) == len(data) and not text.isascii():  # Unicode takes more than one byte for such characters.
        runs = (found for found in re.finditer(f"{comment}|{_RUN}", text) if found["run"])
        if garbled := next((run for run in runs if "\ufffd" in run[0] or sum(map(str.isalpha, run[0])) > 1), None):
            line = text.count("\n", 0, garbled.start()) + 1
            warn(
                f"{shown(path)}:{line}: its encoding is not Unicode, and read as Windows-1252 it has "
                f"{garbled[0][:40]!r}. If that is not what was written, save the file as UTF-8."
            )
    return text
