"""Keeps a copy of every glTF file that Regalia writes, for the validator to see when the test ends.

`conftest.py` runs this in pytest's process and puts its folder on PYTHONPATH, so that every Python which a test
starts runs it too. Regalia writes each output under a temporary name and renames it. The copy is taken at that
moment, so it is there even if the test then overwrites the file or kills the process.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

#: Names the folder that the copies go to. Each lies in a folder of its own, under its own name.
COPIES = "REGALIA_TEST_COPIES"


def _keep_a_copy(event, arguments):
    if event != "os.rename" or COPIES not in os.environ:
        return
    source, target = (Path(os.fsdecode(path)) for path in arguments[:2])
    if source.name.startswith(".regalia-") and target.suffix.lower() in (".glb", ".gltf", ".vrm"):
        # The copy gets its name only when it is whole, since the process may be killed at any time.
        partial = Path(shutil.copyfile(source, Path(tempfile.mkdtemp(dir=os.environ[COPIES]), "partial")))
        partial.rename(partial.with_name(target.name))


sys.addaudithook(_keep_a_copy)
