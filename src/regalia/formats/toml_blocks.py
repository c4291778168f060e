"""The tables of one TOML array, such as `[[attachment]]`, as blocks of text that can be moved.

A block has the comments that touch it. One with blank lines around it is a heading, and stays where it is.
"""

import bisect
import difflib
import itertools
import re
from collections.abc import Sequence

from regalia.formats.toml_edits import TomlText
from regalia.formats.toml_text import Layout

#: A comment that is a key which has been switched off.
_KEY = re.compile(r"\s*#\s*[\w.]+\s*=")


class Blocks:
    """The text's lines end in a line feed alone, and so does its last."""

    def __init__(self, text: str, key: str) -> None:
        spans = Layout(text).spans
        if (key,) in spans:  # It is written as `key = [{ ... }]`, which has no blocks.
            without = TomlText(text)
            without.remove((key,))
            text, spans = without.text, Layout(without.text).spans
        rows = text.split("\n")[:-1]
        starts = list(itertools.accumulate((len(row) + 1 for row in rows), initial=0))
        #: For each row that holds a value or a header: the number of its block, or -1.
        owners: dict[int, int] = {}
        for path, span in spans.items():
            first, last = (bisect.bisect(starts, offset) - 1 for offset in (span.start, span.end))
            owners |= dict.fromkeys(range(first, last + 1), int(path[1]) if path[0] == key else -1)
        count = max(owners.values(), default=-1) + 1

        def is_comment(row: int) -> bool:
            return 0 <= row < len(rows) and row not in owners and bool(rows[row].strip())

        for row in sorted(owners):  # The comments above a line are its own.
            while is_comment(row - 1):
                owners[row - 1], row = owners[row], row - 1
        for row in sorted(owners):  # So are those below it that lead to nothing, but for the words that end a file.
            is_last = not any(map(str.strip, itertools.dropwhile(str.strip, rows[row + 1 :]))) and row == max(owners)
            while is_comment(row + 1) and (not is_last or _KEY.match(rows[row + 1])):
                owners[row + 1], row = owners[row], row + 1
        for (row, owner), (following, same) in itertools.pairwise(sorted(owners.items())):
            owners |= dict.fromkeys(range(row, following), owner) if owner == same else {}

        #: The text of each block.
        self.texts = [""] * count
        #: What stands before each block, and last what follows them all.
        self._gaps, number = [""] * (count + 1), 0
        for row, content in enumerate(rows):
            if (owner := owners.get(row, -1)) >= 0:
                self.texts[owner], number = self.texts[owner] + content + "\n", owner + 1
            else:
                self._gaps[number] += content + "\n"
        opening = max(
            (row + 1 for row, owner in owners.items() if owner < 0 and starts[row] < len(self._gaps[0])), default=0
        )
        #: The start of the text, which has the keys of no table.
        self._opening, self._gaps[0] = self._gaps[0][: starts[opening]], self._gaps[0][starts[opening] :]

    def replaced(self, blocks: Sequence[tuple[str, int | None]]) -> str:
        """The whole text with other blocks: each as its text, and the index of the one that it was, if any."""
        indices = [index for _, index in blocks]
        kept = difflib.SequenceMatcher(
            None, list(range(len(self.texts))), indices, autojunk=False
        ).get_matching_blocks()
        in_place = {start + offset for start, _, size in kept for offset in range(size)}
        sections = list(itertools.accumulate(bool(gap.strip()) for gap in self._gaps))

        text, done = self._opening, 0
        for position, (block, index) in enumerate(blocks):
            # A block that has moved goes under the heading of the next that has not, if it came from under that.
            anchor = next((each for each in indices[position:] if each is not None and each in in_place), None)
            is_under = index is not None and anchor is not None and sections[index] == sections[anchor]
            end = anchor + 1 if anchor is not None and is_under else done
            gaps, done = self._gaps[done:end], max(done, end)
            text = (
                self._joined(text, gaps, gaps[-1] if gaps and index == anchor and (position or not index) else "\n")
                + block
            )
        return self._joined(text, self._gaps[done:], "" if self._gaps[-1].strip() else self._gaps[-1])

    @staticmethod
    def _joined(text: str, gaps: list[str], otherwise: str) -> str:
        """With the gaps that hold anything, and no more blank lines than they had."""
        for gap in [gap for gap in gaps if gap.strip()] or [otherwise]:
            text += gap.lstrip("\n") if text.endswith("\n\n") or not text else gap
        return text
