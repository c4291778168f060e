"""Ctrl-C ends a command whatever it is doing, and a large crowd's step too."""

import os
import signal
import subprocess
import sys

import pytest

import rigs
from processes import posix

pytestmark = posix

#: A test's own process may ignore the signal, as a background job does.
START = "import os, signal, sys\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"


def interrupted(script, **variables):
    """The status and the errors of a script that is interrupted once it has printed a line."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", START + script], env=os.environ | variables, **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            return process.wait(20), process.stderr.read().decode()
        finally:
            process.kill()


@pytest.mark.parametrize(
    "work",
    [
        "import hashlib; hashlib.pbkdf2_hmac('sha512', b'a', b'b', 2**31 - 1)",  # As a kernel, or the compiler.
        "import threading; threading.Thread(target=threading.Event().wait).start(); signal.pause()",
        "import ctypes; ctypes.CFUNCTYPE(None)(signal.pause)(); signal.pause()",
        "try: signal.pause()\n    except KeyboardInterrupt: raise ImportError('half done')",
    ],
    ids=["native code", "a busy thread", "a callback", "an import"],
)
def test_a_command_ends_with_no_traceback(work):
    script = f"from regalia import cli\ndef main():\n    print(flush=True)\n    {work}\ncli.main = main\ncli.run()"
    assert interrupted(script) == (130, "")


def test_a_first_compile_ends(tmp_path):
    arguments = ["bake", str(rigs.EXAMPLE / "knight.toml"), "-o", "out.glb"]
    announce = "import logging; log = logging.getLogger('regalia.compile'); log.info = lambda *_: print(flush=True)"
    script = f"{announce}\nfrom regalia.cli import run\nsys.argv[1:] = {arguments}\nrun()"
    assert interrupted(script, REGALIA_CACHE=str(tmp_path / "cache")) == (130, "")


def test_a_large_crowds_step_gives_the_interrupt_to_its_caller():
    load = f"import regalia\ncrowd = regalia.load({str(rigs.EXAMPLE / 'knight.toml')!r}).spawn(2000)\ncrowd.step(0.1)\n"
    work = "try:\n    print(flush=True)\n    crowd.step(200.0)\nexcept KeyboardInterrupt:\n    sys.exit(7)"
    assert interrupted(load + work) == (7, "")
