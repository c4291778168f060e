"""The example character, as files to try things on."""

from importlib import resources
from pathlib import Path

from regalia.formats.files import write_bytes

DEFINITION = "knight.toml"


def copy_example(folder: Path) -> list[Path]:
    """Write the example's files into a folder. Returns those that were there with other content, and stay so."""
    edited = []
    for source in sorted((resources.files("regalia") / "example").iterdir(), key=lambda item: item.name):
        target = folder / source.name
        if not target.exists():
            write_bytes(target, source.read_bytes())
        elif not target.is_file() or target.read_bytes() != source.read_bytes():
            edited.append(target)
    return edited
