"""The cache of compiled kernels."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import logging
logging.basicConfig(format="%(message)s"); logging.getLogger("regalia.compile").setLevel("INFO")
import doubling
print(doubling.doubled(21))
"""


def test_a_kernel_that_is_damaged_anywhere_is_compiled_again():
    Path("doubling.py").write_text("from regalia.simd.jit import kernel\n@kernel\ndef doubled(x):\n    return 2 * x\n")

    def run():
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT], env=os.environ | {"REGALIA_CACHE": "cache"}, capture_output=True, text=True
        )
        return done.stdout, done.stderr

    assert [run(), run()] == [("42\n", "compiling doubled\n"), ("42\n", "")]
    (entry,) = Path("cache").rglob("*.nbc")
    data = entry.read_bytes()
    code = data.index(b"ELF") + 100 if b"ELF" in data else len(data) // 4
    entry.write_bytes(data[:code] + bytes(256) + data[code + 256 :])
    assert [run(), run()] == [("42\n", "compiling doubled\n"), ("42\n", "")]
