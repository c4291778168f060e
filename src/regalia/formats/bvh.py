"""Biovision hierarchies: a skeleton and one clip, as text. The file has no unit, so lengths stay as written."""

import re
from pathlib import Path

import numpy as np

from regalia.errors import MAX_JOINTS, MAX_TICKS, RegaliaError, counted, shown, warn
from regalia.formats.encodings import file_text
from regalia.formats.input_file import InputFile
from regalia.maths import transforms
from regalia.maths.arrays import Floats, Ints
from regalia.model import Clip, Model, Node, Track

_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
#: A word that is no number, such as the `-nan(ind)` of a marker that was lost.
_NO_NUMBER = re.compile(r"(?<!\S)(?![-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?(?!\S))\S+")


def read_bvh(file: InputFile) -> Model:
    """The skeleton at rest, with a clip that has the file's name."""
    path = file.path
    text = _Text(path, file_text(path, file.data))
    nodes, channels = text.hierarchy()
    times, values = text.motion(sum(map(len, channels)))
    tracks, column = [], 0
    for index, names in enumerate(channels if len(values) else []):
        positions, rotations = np.tile(nodes[index].translation, (len(values), 1)), np.array(transforms.IDENTITY)
        for name in names:
            axis = "xyz".index(name[0])
            if name.endswith("position"):
                positions[:, axis] = values[:, column]
            else:
                rotations = transforms.multiply(rotations, transforms.about(np.eye(3)[axis], values[:, column]))
            column += 1
        if any(name.endswith("position") for name in names):
            tracks.append(Track(index, "translation", times, positions.astype(np.float32)))
        if rotations.ndim == 2:
            tracks.append(Track(index, "rotation", times, transforms.continuous(rotations).astype(np.float32)))
    return Model(tuple(nodes), (Clip(path.stem, tuple(tracks)),) if tracks else (), path.stem)


class _Text:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._lines, self._line = path, text.splitlines(), 0
        self._words: list[str] = []

    def _error(self, message: str) -> RegaliaError:
        return RegaliaError(f"{shown(self._path)}:{self._line}: {message} Export the file again.")

    def _word(self) -> str:
        while not self._words:
            if self._line >= len(self._lines):
                raise self._error("the file is cut off before its motion.")
            self._words = self._lines[self._line].replace("{", " { ").replace("}", " } ").split()[::-1]
            self._line += 1
        return self._words.pop()

    def _number(self, what: str, low: float = -1e9, high: float = 1e9) -> float:
        word = self._word()
        try:
            if low <= float(word) <= high:
                return float(word)
        except ValueError:
            pass
        raise self._error(f"{what} must be a number from {low:g} to {high:g}, not {word[:40]!r}.")

    def hierarchy(self) -> tuple[list[Node], list[list[str]]]:
        names: list[tuple[str, int]] = []
        offsets: list[tuple[float, ...]] = []
        channels: list[list[str]] = []
        open_joints = [-1]
        while (word := self._word().upper()) != "MOTION":
            if word in ("ROOT", "JOINT", "END"):
                name = " ".join(iter(self._word, "{"))
                names.append((f"{names[open_joints[-1]][0]}_End" if word == "END" and names else name, open_joints[-1]))
                open_joints.append(len(offsets))
                offsets.append((0.0, 0.0, 0.0))
                channels.append([])
                if len(names) > MAX_JOINTS:
                    raise self._error("the skeleton is over the limit of 65,535 joints.")
            elif word == "}" and len(open_joints) > 1:
                open_joints.pop()
            elif word == "OFFSET" and len(open_joints) > 1:
                offsets[open_joints[-1]] = tuple(self._number("an offset") for _ in range(3))
            elif word == "CHANNELS" and len(open_joints) > 1:
                channels[open_joints[-1]] = [self._word().lower() for _ in range(int(self._number("the count", 0, 6)))]
                if unknown := [name for name in channels[open_joints[-1]] if name not in _CHANNELS]:
                    raise self._error(f"{unknown[0][:40]!r} is no channel, such as Xposition or Zrotation.")
            elif word != "HIERARCHY":
                raise self._error(f"{word[:40]!r} has no place here.")
        if len(open_joints) > 1 or not names:
            raise self._error("the motion begins before the skeleton is complete.")
        return [
            Node(*name, offset, is_joint=bool(own)) for name, offset, own in zip(names, offsets, channels, strict=True)
        ], channels

    def motion(self, width: int) -> tuple[Floats, Floats]:
        """The time of each frame, and the values (frames, channels)."""
        for label in ("Frames:", "Frame Time:"):
            written = ""
            while ":" not in written:
                written += self._word()
            written, _, rest = written.partition(":")
            if written.lower() != label[:-1].replace(" ", "").lower():
                raise self._error(f"{label!r} is missing.")
            self._words += [rest] if rest else []
            if label == "Frames:":
                frames = int(self._number("the number of frames", 0, MAX_TICKS))
        step = self._number("the frame time", 1e-5, 1e3)
        numbers, values = self._frames(frames, width)
        return (numbers * step).astype(np.float32), values

    def _frames(self, stated: int, width: int) -> tuple[Ints, Floats]:
        """The number of each frame that can be read, and its values. A frame is a line, or else runs over several."""
        first, lines = self._line, [" ".join(self._words[::-1]), *self._lines[self._line :]]
        counts = np.fromiter(map(len, map(str.split, lines)), int, len(lines))
        line_numbers, counts = first + np.flatnonzero(counts), counts[counts > 0]
        text = " ".join(lines)
        try:
            values = np.array(text.split(), float)
        except ValueError:
            values = np.array(_NO_NUMBER.sub("nan", text).split(), float)
        if not width and not len(values):
            return np.zeros(0, int), np.zeros((0, 0))
        if not (counts == width).any() or 2 * np.sum(counts == width) < len(counts):
            # Lines that number as many as the frames are frames, of other channels than the skeleton says.
            if not width or len(values) % width or (len(counts) == stated and len(values) != stated * width):
                self._line = len(self._lines)
                raise self._error(f"{len(values):,} values do not make {stated:,} frames of {width:,} channels.")
            line_numbers, counts = line_numbers.repeat(counts)[::width], np.full(len(values) // width, width)
        is_whole = counts == width
        rows = values[is_whole.repeat(counts)].reshape(-1, width)
        is_finite = (np.abs(rows) <= 1e9).all(1)
        kept = np.flatnonzero(is_whole)[is_finite]
        if 2 * len(kept) < len(counts) or (stated and not len(kept)):
            self._line = int(np.append(np.delete(line_numbers, kept), len(self._lines))[0])
            raise self._error(f"only {len(kept):,} of {max(stated, len(counts)):,} frames are {width:,} numbers each.")
        if len(broken := np.delete(line_numbers, kept)):
            warn(
                f"{shown(self._path)}:{broken[0]}: left out {counted(len(broken), 'frame')} with other than "
                f"{width:,} numbers, starting with this one. Export the file again."
            )
        if len(counts) != stated:
            warn(f"{shown(self._path)}: it says that it has {stated:,} frames, but {len(kept):,} were read.")
        return kept, rows[is_finite]
