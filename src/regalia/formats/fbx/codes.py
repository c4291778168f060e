"""The constants of FBX that its reader and its writer share."""

import struct

MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
#: In a binary file, this stands between an object's name and its class.
NAME_SEPARATOR = b"\0\x01"
#: The type codes of a binary file's values, with their layouts in `struct` and in NumPy.
SCALARS = {"Y": "h", "C": "B", "B": "B", "Z": "b", "I": "i", "L": "q", "F": "f", "D": "d"}
ARRAYS = {"b": "u1", "c": "u1", "i": "<i4", "l": "<i8", "f": "<f4", "d": "<f8"}


def record_header(version: int) -> struct.Struct:
    """A record's end, the count and the size of its values, and the size of its name."""
    return struct.Struct("<QQQB" if version >= 7500 else "<IIIB")


#: Times are counted in these parts of a second. Since FBX 2019.5, a file may say that it uses the second.
TICKS, NEWER_TICKS = 46_186_158_000, 141_120_000
#: The frames a second of each `TimeMode`.
FRAME_RATES = {
    **{1: 120.0, 2: 100.0, 3: 60.0, 4: 50.0, 5: 48.0, 6: 30.0, 7: 30.0, 8: 30 / 1.001, 9: 30 / 1.001, 10: 25.0},
    **{11: 24.0, 12: 1000.0, 13: 24 / 1.001, 15: 96.0, 16: 72.0, 17: 60 / 1.001, 18: 120 / 1.001},
}
CUSTOM_RATE = 14

#: A node's properties, by the part of a glTF transform that each is nearest to.
TRANSFORM = {"translation": "Lcl Translation", "rotation": "Lcl Rotation", "scale": "Lcl Scaling"}
#: A node's `InheritType`: how its parent's scale reaches it. FBX calls these RrSs, RSrs and Rrs.
ALONG_OWN_AXES, AS_A_MATRIX, NOT_AT_ALL = range(3)

#: The flags of a key. They describe the curve from that key to the next.
CONSTANT, LINEAR, CUBIC = 0x2, 0x4, 0x8
#: Of a constant key: it holds the next key's value.
HOLDS_NEXT = 0x100
#: Of a cubic key: where its slopes come from, and whether the two sides differ.
TCB, USER, BROKEN = 0x200, 0x400, 0x800
#: Of a cubic key whose slopes are automatic.
FLAT_BESIDE_EQUAL, TIME_INDEPENDENT, NO_OVERSHOOT = 0x1000, 0x2000, 0x4000
WEIGHTED_OUT, WEIGHTED_NEXT_IN = 0x1000000, 0x2000000
WEIGHTED = WEIGHTED_OUT | WEIGHTED_NEXT_IN

#: The property of a blend channel that is its weight.
PERCENT = "DeformPercent"
#: Unreal takes an empty node for a socket if its name starts with this.
SOCKET = "SOCKET_"
#: glTF's code for a texture that does not repeat.
CLAMP = 33071

CREATOR = "Regalia"
#: A user property that holds, as JSON, what glTF can say of an object and FBX cannot.
NOTES = "regalia"
