"""The `regalia` command: arguments and messages in, library calls out."""

import gc
import sys
from collections.abc import Sequence

from regalia.cli.interrupts import INTERRUPTED, interruptible
from regalia.errors import RegaliaError

DONE, FAILED, BAD_INPUT = 0, 1, 2


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    from cyclopts import CycloptsError

    from regalia.cli.commands import app
    from regalia.cli.progress import showing_compilation
    from regalia.cli.terminal import complain, listening

    try:
        with listening(), showing_compilation():
            command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
            passed = command(*bound.args, **bound.kwargs)
            sys.stdout.flush()
        return FAILED if passed is False else DONE
    except (RegaliaError, CycloptsError) as error:
        complain("error", str(error))
    except MemoryError:
        complain("error", "there is not enough memory. Try fewer clips, or a lower --fps or --size.")
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT


def run() -> int:
    """`main` in a process of its own."""
    gc.set_threshold(500_000)  # Searching for garbage, above all at exit, would take a tenth of a bake's time.
    status = interruptible(main)
    gc.freeze()
    return status
