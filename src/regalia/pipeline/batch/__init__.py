"""Many bakes, on processes or on a cluster. What is up to date is skipped."""

from regalia.pipeline.batch.jobs import Settings
from regalia.pipeline.batch.matrix import plan
from regalia.pipeline.batch.run import run_batch

__all__ = ["Settings", "plan", "run_batch"]
