"""`.caf` and `.i_caf` clips, and the lists of them in a `.chrparams`."""

import dataclasses
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from regalia.errors import MAX_NESTING, RegaliaError
from regalia.formats.binary import Cursor
from regalia.formats.cry import chunks, markup
from regalia.formats.cry.chunks import Chunks
from regalia.formats.files import Files, files_below, locate
from regalia.formats.import_report import ImportReport
from regalia.maths import transforms
from regalia.maths.arrays import Array, Floats
from regalia.model import Clip, Model, Node, Track
from regalia.model.checksums import by_checksum, checksum_name

_TIMES = ("<f4", "<u2", "u1")
#: For a packed quaternion: its bytes, and the bits and the divisor of each of its three fields.
_PACKINGS = {5: (6, (15, 15, 15), (23170,) * 3), 8: (8, (21, 21, 20), (1482909, 1482909, 741454))}


def read_clip(path: Path, file: Chunks) -> Model:
    """A clip with no skeleton. Its nodes are named by checksums, which only a skeleton can turn into joints."""
    step, first = 1 / 30, 0
    for chunk in file.of_kind(chunks.MOTION).values():
        step, first = chunk.open().unpack("12xfi")
    for chunk in (chunk for chunk in file.of_kind(chunks.TIMING).values() if chunk.is_known):
        step = 1 / (chunk.open().unpack("4xf")[0] or 30)
    nodes, tracks = list[Node](), list[Track]()
    for chunk in file.of_kind(chunks.CONTROLLER).values():
        if not 1e-4 <= step <= 10:
            raise chunk.body.damaged(f"a frame lasts {step:g} seconds")
        checksum, curves = _compressed(chunk.open(), first) if chunk.version != 0x833 else _plain(chunk.open())
        for kind, (frames, values) in curves.items():
            times, kept = np.unique((frames * step).clip(0).astype(np.float32), return_index=True)
            values = (
                transforms.continuous(transforms.unit(values, transforms.IDENTITY)) if kind == "rotation" else values
            )
            tracks += [Track(len(nodes), kind, times, values[kept].astype(np.float32))] if len(times) else []
        nodes.append(Node(checksum_name(checksum)))
    return Model(tuple(nodes), (Clip(path.stem, tuple(tracks)),) if tracks else (), path.stem)


def _plain(chunk: Cursor) -> tuple[int, dict[str, tuple[Array, Floats]]]:
    count, checksum = chunk.unpack("II")
    keys, frames = chunk.finite("the keys", chunk.array("10<f4", count)), np.arange(count)
    curves = {"translation": (frames, keys[:, :3] / 100), "rotation": (frames, keys[:, 3:7])}
    return checksum, curves | ({} if np.allclose(keys[:, 7:], 1, atol=1e-4) else {"scale": (frames, keys[:, 7:])})


def _compressed(chunk: Cursor, first: int) -> tuple[int, dict[str, tuple[Array, Floats]]]:
    checksum, rotation_count, position_count, scale_count, packing, rotation_time_format, *formats = chunk.unpack(
        "I3H8B2x"
    )

    def array(layout: str, count: int) -> Array:
        chunk.skip(-(chunk.offset - chunk.start) % 4)
        return chunk.array(layout, count)

    def frames(code: int, count: int) -> Array:
        if code >= len(_TIMES):
            raise chunk.error(f"its times have the format {code}, which Regalia does not read.")
        return chunk.finite("the times", array(_TIMES[code], count)) - first

    curves = {}
    if rotation_count:
        if packing not in (1, *_PACKINGS):
            raise chunk.error(f"its rotations have the format {packing}, which Regalia does not read.")
        stored = array("4<f4" if packing == 1 else f"{_PACKINGS[packing][0]}u1", rotation_count)
        values = chunk.finite("the rotations", stored) if packing == 1 else _unpacked(stored, *_PACKINGS[packing][1:])
        curves["rotation"] = frames(rotation_time_format, rotation_count), values
    for number, (kind, count) in enumerate((("translation", position_count), ("scale", scale_count)), 1):
        layout, source, time_format = formats[3 * number - 3 : 3 * number]
        if count:
            if layout != 2:
                raise chunk.error(f"its {kind} has the format {layout}, which Regalia does not read.")
            values = chunk.finite(f"the keys of its {kind}", array("3<f4", count))
            shared_frames = curves.get("translation" if source else "rotation", (np.zeros(0),))[0]
            curves[kind] = frames(time_format, count) if source == number else shared_frames, values
            if len(curves[kind][0]) != count:
                raise chunk.damaged(f"its {kind} has {count:,} keys for {len(curves[kind][0]):,} times")
    return checksum, curves


def _unpacked(stored: Array, bits: tuple[int, ...], divisors: tuple[int, ...]) -> Floats:
    """Quaternions in smallest-three form: the top two bits are the index of the component that is left out."""
    words = np.pad(stored, ((0, 0), (0, 8 - stored.shape[1]))).view("<u8")
    fields = words >> np.cumsum([0, *bits[:2]], dtype=np.uint64) & (1 << np.array(bits, np.uint64)) - np.uint64(1)
    parts = fields / divisors - np.sqrt(0.5)
    omitted = words >> np.uint64(8 * stored.shape[1] - 2) == np.arange(4)
    result = np.zeros((len(stored), 4))
    result[~omitted], result[omitted] = parts.ravel(), np.sqrt(np.maximum(1 - (parts**2).sum(1), 0))
    return result


def listed_clips(path: Path, skeleton: Model, files: Files, report: ImportReport) -> tuple[Clip, ...]:
    """The clips that the `.chrparams` beside a skeleton lists."""
    listing, clips = locate(path.parent, f"{path.stem}.chrparams"), dict[str, Clip]()
    for name, found in _entries(listing, files, report, []) if listing else ():
        try:
            source = read_clip(found, Chunks(found, files.read(found))) if name not in clips else None
        except RegaliaError as error:
            report.left_out[str(error).rstrip(".")] += 1
            continue
        for clip in by_checksum(source, skeleton)[0] if source else ():
            clips[name] = dataclasses.replace(clip, name=name)
    return tuple(clips.values())


def _entries(path: Path, files: Files, report: ImportReport, seen: list[Path]) -> Iterator[tuple[str, Path]]:
    if path.resolve() in seen or len(seen) >= MAX_NESTING:
        return
    seen.append(path.resolve())
    try:
        elements = markup.parse(path, markup.as_text(path, files.read(path))).findall("AnimationList/Animation")
    except RegaliaError:
        report.miss("list of clips", path.name)
        return
    folder = ""
    for values in (markup.Attributes(path, element) for element in elements):
        name, reference = values.text("name"), values.text("path").replace("\\", "/")
        if name.lower() == "#filepath":
            folder = reference.strip("/") + "/" if reference else ""
        elif name.lower() == "$include":
            if included := files.find_upward(path.parent, reference):
                yield from _entries(included, files, report, seen)
            else:
                report.miss("list of clips", reference)
        elif reference.lower().endswith(".caf") and not name.startswith(("$", "#")):
            found = _matching(files, path.parent, folder + reference)
            yield from ((name.replace("*", each.stem), each) for each in found)
            if not found:
                report.miss("clip", folder + reference)


def _matching(files: Files, start: Path, reference: str) -> list[Path]:
    """The clips that a path means. `*/` is any depth of folders, and a source `.i_caf` stands in for its `.caf`."""
    fixed, _, pattern = reference.lower().rpartition("/")
    top = files.find_upward(start, fixed.partition("*")[0] or ".")
    found: dict[str, Path] = {}
    for path in files_below(top, (".caf", ".i_caf"), deep="*" in fixed) if top else ():
        if fnmatchcase(compiled := path.name.lower().replace(".i_caf", ".caf"), pattern) and files.allows(path):
            found.setdefault(f"{path.parent}/{compiled}", path)
    return list(found.values())
