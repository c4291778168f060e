"""Finding, reading and writing files, the same way for every format."""

import contextlib
import contextvars
import functools
import hashlib
import itertools
import os
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from regalia.errors import MAX_BYTES, RegaliaError, shown, suggest
from regalia.formats.encodings import decode_text as decode_text
from regalia.formats.observations import note

#: A search under one root gives up after this many folders, as it would in a home folder.
_MOST_FOLDERS = 20_000
_ANYWHERE = "**/"
_misses: contextvars.ContextVar[set[tuple[str, str]] | None] = contextvars.ContextVar("misses", default=None)


def entries(folder: Path) -> list[str]:
    """The names in a folder. This is not observed, so readers use `files_below`."""
    try:
        return sorted(entry.name for entry in folder.iterdir())
    except (OSError, ValueError):
        return []


def folded(name: str) -> str:
    """A name without its letter case, and with its accents composed: macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


@contextlib.contextmanager
def noting_misses() -> Iterator[set[tuple[str, str]]]:
    """Collect this thread's failed look-ups, as arguments for `is_missing`. A result is stale once one succeeds."""
    misses: set[tuple[str, str]] = set()
    token = _misses.set(misses)
    try:
        yield misses
    finally:
        _misses.reset(token)


def _note_miss(folder: Path, reference: str) -> None:
    if (misses := _misses.get()) is not None:
        misses.add((str(folder.absolute()), reference))


def is_missing(folder: str, reference: str) -> bool:
    if reference.startswith(_ANYWHERE):
        return not os.path.isdir(folder) or not Files([folder]).search([reference.removeprefix(_ANYWHERE)])  # noqa: PTH112
    return not locate(Path(folder), reference)


def is_network_path(reference: str | Path) -> bool:
    return str(reference).replace("\\", "/").startswith("//")


def locate(folder: Path, reference: str) -> Path | None:
    """The file that a relative or absolute reference means, with either slash and in any letter case.

    A network path gives None: on Windows, even testing for the file would connect to that machine.
    """
    if is_network_path(reference):
        return None
    path = _locate(folder, reference)
    note(("locate", str(folder.absolute()), reference), lambda: _identity(path))
    return path


def _locate(folder: Path, reference: str) -> Path | None:
    for variant in dict.fromkeys((reference, reference.replace("\\", "/"))):
        if os.path.exists(folder / variant):  # noqa: PTH110 (Path's raises on a name that is too long)
            return folder / variant
    path = folder
    for part in Path(reference.replace("\\", "/")).parts:
        if not os.path.exists(path / part):  # noqa: PTH110
            part = next((name for name in entries(path) if folded(name) == folded(part)), "")
            if not part:
                _note_miss(folder, reference)
                return None
        path /= part
    return path


def _identity(*paths: Path | None) -> str:
    """What a look-up found. Where a link leads counts too, since the files beside that place are looked at."""
    return ascii([(str(path.absolute()), os.path.realpath(path), os.path.isdir(path)) for path in paths if path])  # noqa: PTH112


def files_below(folder: Path, suffixes: Iterable[str], *, deep: bool) -> list[Path]:
    """A folder's files whose names end in one of `suffixes`, in any letter case; with `deep`, its folders' too."""
    endings, found = tuple(suffix.lower() for suffix in suffixes), list[Path]()
    for top, inner, names in itertools.islice(os.walk(folder), _MOST_FOLDERS):
        inner[:] = sorted(inner) if deep else []
        found += [Path(top, name) for name in sorted(names) if name.lower().endswith(endings)]
    note(("below" if deep else "within", str(folder.absolute()), *endings), lambda: _identity(*found))
    return found


def real_path(path: Path) -> Path:
    """The path with its links followed."""
    real = path.resolve()
    note(("real", str(path.absolute())), lambda: str(real))
    return real


def locate_named(folder: Path, name: str) -> Path | None:
    """The same for a file that the user named directly, which may be on a share."""
    if not is_network_path(name):
        return locate(folder, name)
    network_path = Path(name.replace("\\", "/"))
    return locate(Path(network_path.anchor), "/".join(network_path.parts[1:]))


def absolute(path: str | Path) -> Path:
    """The whole path, without any `..`. Links stay as they are named."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def reference_to(path: Path, folder: Path) -> str:
    """How a document in a folder names a file."""
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # Windows has no relative path between two drives.
        return path.as_posix()


def not_found(path: Path) -> str:
    """A message for a file that does not exist, with the nearest names in its folder."""
    if is_network_path(path):
        return f"there is no file {shown(path)!r}. A reference reaches a network share only under a --root."
    if not os.path.isdir(folder := locate(Path(), str(path.parent)) or path.parent):  # noqa: PTH112
        return f"there is no file {shown(path)!r}: its folder does not exist."
    hint = suggest(path.name, entries(folder))
    return f"there is no file {shown(path)!r}. {hint if hint.startswith('Did') else 'Check the path.'}"


def read_bytes(path: Path) -> bytes:
    """The content of a regular file, within the size limit."""
    question = "read", str(path.absolute())
    try:
        data = _read_bytes(path)
    except RegaliaError:
        note(question, lambda: "unreadable")
        raise
    note(question, lambda: hashlib.sha256(data).hexdigest())
    return data


def _read_bytes(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise RegaliaError(f"{shown(path)} is a {'folder' if path.is_dir() else 'device or pipe'}, not a file.")
        if size > MAX_BYTES:
            raise RegaliaError(f"{shown(path)} is larger than the limit of 2 GiB a file.")
        data = path.read_bytes()
    except OSError as error:
        raise RegaliaError(f"{shown(path)} cannot be read: {error.strerror}.") from None
    if data.startswith(b"version https://git-lfs"):
        raise RegaliaError(f"{shown(path)} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return data


class Files:
    """The asset roots of one load, and the files that it has opened."""

    def __init__(self, roots: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.roots = [Path(root) for root in roots]
        self.opened: dict[Path, None] = {}
        self._found: dict[tuple[Path, str, int], Path | None] = {}
        self._listings: dict[Path, dict[str, Path]] = {}
        for root in self.roots:
            if not os.path.isdir(root):  # noqa: PTH112
                raise RegaliaError(f"the asset root {shown(root)!r} is not a folder.")

    def find(self, folder: Path, reference: str) -> Path | None:
        """What a reference means: looked for from `folder`, and then from each root."""
        if is_network_path(reference):
            return locate_named(folder, reference) if self._is_below_root(reference) else None
        return next(filter(None, (locate(start, reference) for start in (folder, *self.roots))), None)

    def _is_below_root(self, network_path: str | Path) -> bool:
        """Compares the paths as text, so that the network is not touched."""
        return any(PureWindowsPath(network_path).is_relative_to(root.absolute()) for root in self.roots)

    @staticmethod
    def upward(folder: Path) -> list[Path]:
        """A folder and those above it, short of the top of the file system."""
        return [folder, *list(real_path(folder).parents)[:-1]]

    def find_upward(self, folder: Path, reference: str) -> Path | None:
        """Resolve a path that is relative to a game's folder, by trying each ancestor. The one that fits is a root."""
        if (key := (folder, reference, len(self.roots))) not in self._found:
            self._found[key] = self._find_upward(folder, reference.replace("\\", "/").lstrip("/"))
        return self._found[key]

    def _find_upward(self, folder: Path, reference: str) -> Path | None:
        for start in (*self.upward(folder), *self.roots) if reference else ():
            if (path := locate(start, reference)) and (
                self.allows(path) or path.resolve().is_relative_to(start.resolve())
            ):
                self.roots += [] if self.allows(path) else [start]
                return path
        return None

    def search(self, names: Iterable[str]) -> Path | None:
        """The first of these names that a file anywhere under a root has, in any letter case."""
        for root in self.roots:
            if root not in self._listings:
                self._listings[root] = listed = dict[str, Path]()
                for folder, inner, files in itertools.islice(os.walk(root), _MOST_FOLDERS):
                    inner.sort()  # The first file of a name wins, so the order must not be the file system's.
                    listed |= {folded(name): Path(folder, name) for name in sorted(files) if folded(name) not in listed}
        for name, (root, listed) in itertools.product(names, self._listings.items()):
            path = listed.get(folded(name))
            note(("search", str(root.absolute()), name), functools.partial(_identity, path))
            if path and self.allows(path):
                return path
            _note_miss(root, _ANYWHERE + name)
        return None

    def admit(self, path: Path) -> None:
        """Make a root of the folder of a file that the user named."""
        if path.parent not in self.roots:
            self.roots.append(path.parent)

    def allows(self, path: Path) -> bool:
        """Whether a file lies under a root, once links are followed."""
        if is_network_path(path) and not self._is_below_root(path):
            return False
        try:
            return any(real_path(path).is_relative_to(real_path(root)) for root in self.roots)
        except (OSError, RuntimeError, ValueError):  # A loop of links, or a name that no file can have.
            return False

    def read(self, path: Path) -> bytes:
        data = read_bytes(path)
        self.opened[path.resolve()] = None
        return data


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a target that is a folder, or one of the files that the output is made from."""
    if os.path.isdir(path):  # noqa: PTH112
        raise RegaliaError(f"{shown(path)} is a folder. Name the file to write.")
    with contextlib.suppress(OSError):
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise RegaliaError(f"{shown(path)} is one of the inputs. Choose another name for the output.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path beside `path`, which replaces it if the block ends without an exception."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".regalia-{secrets.token_hex(6)}{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        raise RegaliaError(f"{shown(path)} cannot be written: {error.strerror or error}.") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write a whole file, or leave the old one as it was. Every model and definition is written by this function."""
    with replacing(path) as temporary:
        temporary.write_bytes(data)
