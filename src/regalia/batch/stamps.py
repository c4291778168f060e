"""The record, kept beside each output, of what it was made from.

It holds what the job itself observed, not what is on the disk when the job ends. Times play no part: a checkout
changes every file's, and an edit or a copy need not change it.
"""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

from regalia.batch.version import version
from regalia.errors import RegaliaError
from regalia.formats import files
from regalia.formats.extras import load_extra
from regalia.formats.observations import Observations, Question, observing


def path_for(output: Path) -> Path:
    return output.parent / ".regalia" / f"{output.name}.json"


def _key(recipe: str) -> str:
    return hashlib.sha256(ascii((version(), recipe)).encode()).hexdigest()


class Present:
    """Answers questions as the disk is now. Each is asked once, however many jobs share it."""

    def __init__(self) -> None:
        self._answers: Observations = {}
        self._searchers: dict[str, files.Files] = {}

    def agrees(self, question: Question, answer: str | None) -> bool:
        if question not in self._answers:
            with observing() as observed, contextlib.suppress(RegaliaError, OSError, RuntimeError):
                self._ask(*question)
            self._answers[question] = observed.get(question)
        return answer is not None and self._answers[question] == answer

    def _ask(self, kind: str, subject: str, *more: str) -> None:
        """Ask through the function that the job did, so that the two cannot come to differ."""
        match kind:
            case "read":
                files.read_bytes(Path(subject))
            case "locate":
                files.locate(Path(subject), *more)
            case "real":
                files.real_path(Path(subject))
            case "within" | "below":
                files.files_below(Path(subject), more, deep=kind == "below")
            case "search":
                self._searchers.setdefault(subject, files.Files([subject])).search(more)
            case "import":
                load_extra(subject, "", None, "")


def write(output: Path, data: bytes, recipe: str, observations: Observations, result: Any) -> None:
    """Record a finished job, which has written `data`."""
    observed = [{"question": question, "answer": answer} for question, answer in observations.items()]
    stamp = {"key": _key(recipe), "output": hashlib.sha256(data).hexdigest(), "observed": observed, "result": result}
    files.write_bytes(path_for(output), json.dumps(stamp).encode())


def read(output: Path, recipe: str, present: Present) -> Any:
    """The recorded result, if the recipe, all that the job observed and the output are as they were; or else None."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stamp = json.loads(path_for(output).read_bytes())
        if (
            stamp["key"] == _key(recipe)
            and all(present.agrees(tuple(each["question"]), each["answer"]) for each in stamp["observed"])
            and _digest(output) == stamp["output"]
        ):
            return {key: stamp["result"][key] for key in ("errors", "warnings", "check", "savings")}
    return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
