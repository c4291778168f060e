"""`python -m regalia`."""

from regalia.cli import run

raise SystemExit(run())
