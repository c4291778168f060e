"""Damaged files against every parser. The only outcomes allowed are a valid glTF file and a `RegaliaError`.

`test_fuzzing.py` tries a few seeds. For a long run, under a cap on memory and time (POSIX only):

    python tests/support/fuzzing.py [--seconds 120] [--first SEED] [SAMPLE ...]
"""

import argparse
import contextlib
import copy
import faulthandler
import itertools
import json
import math
import os
import random
import re
import signal
import struct
import tempfile
import time
import tomllib
import traceback
import warnings
from pathlib import Path

import regalia
from regalia.formats.gltf import encode_glb

import judges
import samples

NUMBERS = [
    0,
    1,
    -1,
    2,
    3,
    7,
    255,
    256,
    65535,
    65536,
    2**31 - 1,
    -(2**31),
    2**32,
    2**63,
    0.5,
    -0.5,
    1e-9,
    1e-45,
    1e6,
    1e20,
    3e38,
    1e300,
]
TEXTS = [
    "",
    " ",
    "*",
    "[",
    "a",
    "../a",
    "/",
    "\\",
    "a#0",
    "\0",
    "\ud800",
    "é\n",
    "x" * 5000,
    "1/0",
    "(" * 300,
    "time",
    "{i}",
]
VALUES = [
    *NUMBERS,
    *TEXTS,
    math.nan,
    math.inf,
    True,
    False,
    None,
    [],
    {},
    [[]],
    [0],
    [0, 0, 0],
    [0, 0, 0, 0],
    [1e30] * 3,
    {"a": 1},
    ["a"],
]


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(value[key])


def _damaged_values(document, dice):
    for _ in range(dice.choice([1, 1, 2, 4])):
        slots = list(_slots(document)) or [({"a": 0}, "a")]
        (holder, key), (other, other_key) = dice.choice(slots), dice.choice(slots)
        alike = [each[name] for each, name in slots if type(each[name]) is type(holder[key])]
        match dice.randrange(7):
            case 0:
                del holder[key]
            case 1 if isinstance(holder, list):
                holder.insert(key, copy.deepcopy(holder[key]))
            case 1 if isinstance(other_key, str):
                holder[other_key] = copy.deepcopy(other[other_key])
            case 2 | 3:
                holder[key] = copy.deepcopy(dice.choice(alike))
            case 4 | 5 if type(holder[key]) in (int, float):
                holder[key] = dice.choice(NUMBERS)
            case _:
                holder[key] = copy.deepcopy(dice.choice(VALUES))
    return document


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def _damaged_text(text, dice):
    for _ in range(dice.choice([1, 1, 2, 4])):
        parts = re.split(r"(\n)" if (by_line := dice.random() < 0.3) else r"([-+]?[\d.]+|\w+|\W)", text)
        filled = [n for n, part in enumerate(parts) if part.strip()] or [0]
        numbers = [n for n in filled if re.fullmatch(r"[-+]?[\d.]+", parts[n])]
        if numbers and not by_line and dice.random() < 0.6:
            parts[dice.choice(numbers)] = str(dice.choice([*NUMBERS, "nan", "inf", "9" * 5000]))
        else:
            at = dice.choice(filled)
            parts[at] = dice.choice(
                ["", parts[dice.choice(filled)], f"{parts[at]}\n" * dice.choice([2, 2000]), dice.choice(TEXTS)]
            )
        text = "".join(parts)
    return text


def _damaged_bytes(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 4, 16])):
        at, number = dice.randrange(len(data) + 1), dice.choice(NUMBERS)
        at -= at % dice.choice([1, 4])
        patch = dice.choice(
            [
                struct.pack("<I", int(number) % 2**32),
                struct.pack("<I", dice.randrange(len(data) + 9)),
                struct.pack("<f", dice.choice([min(number, 3e38), math.nan, math.inf])),
                dice.randbytes(1),
                bytes([dice.randrange(8)]),
            ]
        )
        data[at : at + len(patch) * (dice.random() < 0.97)] = patch
    return bytes(data)


def damaged(data, suffix, seed):
    """A file's bytes with some damage, of a kind that suits its format."""
    dice = random.Random(seed)
    if dice.random() < 0.03:
        return data[: dice.randrange(len(data))]
    if data.startswith(b"glTF") and dice.random() < 0.5:
        (size,) = struct.unpack_from("<I", data, 12)
        text = damaged(data[20 : 20 + size], ".json", seed + 1)
        text += b" " * (-len(text) % 4)
        return (
            data[:8] + struct.pack("<II", len(data) - size + len(text), len(text)) + b"JSON" + text + data[20 + size :]
        )
    if b"\0" in data or dice.random() < 0.05:
        return _damaged_bytes(data, dice)
    if data.startswith(b"{") and dice.random() < 0.9:
        return json.dumps(_damaged_values(json.loads(data), dice)).encode()
    if suffix == ".toml" and dice.random() < 0.8:
        return "\n".join(
            f"{key} = {_toml(item)}" for key, item in _damaged_values(tomllib.loads(data.decode()), dice).items()
        ).encode()
    return _damaged_text(data.decode(), dice).encode(errors="replace")


def attempt(path):
    """Whether a file gave a result. Any fault but a `RegaliaError` is raised."""
    with warnings.catch_warnings(), contextlib.suppress(regalia.RegaliaError):
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", regalia.RegaliaWarning)
        rig = regalia.load(path)
        short = [clip.name for clip in rig.model.clips if not 10 < clip.end < 1e5]
        Path("result.glb").write_bytes(encode_glb(regalia.bake(rig, clips=short, settle=0.2)))
        judges.assert_valid("result.glb")
        rig.spawn().vertices(normals=True)
        if path.suffix == ".fbx":
            regalia.write(rig.model, "result.fbx")
        if rig.definition.source:
            for suffix in (".toml", ".cdf"):
                regalia.write(rig.definition, f"saved{suffix}")
        return True
    return False


def trials(name, seeds):
    """Yields each seed, with the file to open, while its damage is in place."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", regalia.RegaliaWarning)
        target, path = map(Path, samples.ALL[name]())
    whole = target.read_bytes()
    assert attempt(path), f"{name} is not valid to begin with"
    for seed in seeds:
        target.write_bytes(damaged(whole, target.suffix, seed))
        yield seed, path


def main():
    import resource

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(samples.ALL), metavar="SAMPLE")
    parser.add_argument("--seconds", type=float, default=120, help="for each sample")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options, faults = parser.parse_args(), set()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results, end = [], None
            for seed, path in trials(name, itertools.count(options.first)):
                end = end or time.monotonic() + options.seconds
                signal.alarm(10)
                try:
                    results.append(attempt(path))
                except (Exception, KeyboardInterrupt) as error:
                    if isinstance(error, KeyboardInterrupt) and signal.alarm(0):
                        raise
                    frames = [
                        each
                        for each in traceback.extract_tb(error.__traceback__)
                        if f"{os.sep}regalia{os.sep}" in each.filename
                    ]
                    where = " < ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames[:-4:-1])
                    if (
                        kind := (where, type(error), "" if frames else re.sub(r"\d+", "", str(error))[:50])
                    ) not in faults:
                        faults.add(kind)
                        print(f"{name} {seed}: {where}: {error!r:.220}", flush=True)
                signal.alarm(0)
                if time.monotonic() > end:
                    break
            print(f"{name}: {seed + 1 - options.first:,} tried, {sum(results):,} gave a result", flush=True)
    if judges.unvalidated:
        print(f"The results were NOT validated: that needs {judges.NODE_TOOLS}.")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
