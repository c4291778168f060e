"""Rewrites the parts of the manual that are made from the code: the schema, the tables of keys and the chart."""

import dataclasses
import json
import math
import re
from pathlib import Path
from typing import Any

import regalia
from regalia.definition import kinds
from regalia.definition.schema import definition_schema
from regalia.formats.cuboids import tables

DOCS = Path(__file__).resolve().parent
PICTURES = DOCS / "pictures"
_KEYS = re.compile(r"(<!-- keys: (\w+)(?: - (\w+))? -->\n).*?(<!-- end -->)", re.DOTALL)
_WORDS = {
    kinds.Flag: "true or false",
    kinds.Text: "text",
    kinds.File: "a file",
    kinds.Color: "#rrggbb",
    kinds.Rotation: "a rotation",
    kinds.Table: "a table",
    kinds.Typed: "a table",
    tables.Term: "a number",
    tables.Curve: "a curve",
}


def _takes(kind: kinds.Kind) -> str:
    match kind:
        case kinds.Number(low, high, unit):
            span = "a number" if low <= -1e6 else f"{low:g}" if low == high else f"{low:,g} to {high:,.10g}"
            if low > -1e6 and high >= 1e6:
                return f"{low:f}".rstrip("0").rstrip(".") + f" {unit}".rstrip() + " or more"
            return f"{span} {unit}".strip()
        case kinds.Ramped(number):
            return f"{_takes(number)}, or a ramp"
        case kinds.Vector(sizes, number):
            span = _takes(number)
            return f"{' or '.join(map(str, sizes))} numbers" + ("" if span == "a number" else f", {span}")
        case kinds.Name():
            return f"a {kind.of}"
        case kinds.Choice(options):
            return ", ".join(f'`"{option}"`' for option in options)
        case kinds.OneOrMany(item):
            return f"{_takes(item)}, or a list"
        case kinds.ByClip(number):
            return f"{_takes(number)}, or a table by clip"
        case kinds.Many():
            return "a list"
        case kinds.Lookup(item):
            return "a table" if isinstance(item, kinds.ListOr | tables.TableOr) else f"for each name, {_takes(item)}"
        case tables.Listed(item, sizes):
            return f"{' or '.join(map(str, sizes))} {'numbers' if isinstance(item, tables.Term) else 'items'}"
        case kinds.TextOr(first, second) | kinds.ListOr(first, second) | tables.TableOr(first, second):
            return f"{_takes(first)} or {_takes(second)}"
    return _WORDS[type(kind)]


def _default(field: dataclasses.Field[Any]) -> str:
    if field.default is dataclasses.MISSING:
        return "required" if field.default_factory is dataclasses.MISSING else ""
    text = json.dumps(field.default, default=lambda held: float(held.text) if hasattr(held, "text") else None)
    return "" if text in ("null", "[]") else "`" + re.sub(r"\.0\b", "", text) + "`"


def _rows(name: str) -> list[str]:
    fields = kinds.keyed_fields(getattr(tables, name, None) or getattr(regalia, name))
    rows = {
        key: f"| `{key}` | {_takes(field.metadata['kind'])} | {_default(field)} | {field.metadata['help']} |\n"
        for key, field in fields.items()
        if not (key == "name" and name.endswith("Attachment"))
    }
    return [rows[key] for key in sorted(rows, key=lambda key: _default(fields[key]) != "required")]


def _table(marker: re.Match[str]) -> str:
    """The keys of one table, without those that another has too."""
    rows = [row for row in _rows(marker[2]) if not marker[3] or row not in _rows(marker[3])]
    return "".join([marker[1], "| Key | Takes | Default | Meaning |\n|---|---|---|---|\n", *rows, marker[4]])


def _chart(page: str) -> str:
    """The ratios in the table of the performance page, as bars on a logarithmic scale."""
    rows = re.findall(r"^\| `(\w+)` \|[^|]+\| ([^|]+) \|.*\| ([\d.]+)× \| ([\d.]+)× \|$", page, re.MULTILINE)
    bottom = 20 + 34 * len(rows)

    def x(ratio: str | float) -> int:
        return round(250 + 160 * math.log10(float(ratio)))

    marks = [f'<rect width="740" height="{bottom + 54}" fill="#fff"/>']
    for ratio in (1, 10, 100):
        marks += [
            f'<path d="M{x(ratio)} 12V{bottom}" stroke="#d0d4da"/>',
            f'<text x="{x(ratio)}" y="{bottom + 18}" text-anchor="middle">{ratio}×</text>',
        ]
    for number, (name, peer, ratio, target) in enumerate(rows):
        y, (left, right) = 20 + 34 * number, sorted((x(1), x(ratio)))
        marks += [
            f'<text x="12" y="{y + 16}">{name} <tspan fill="#6b7380">beside {peer}</tspan></text>',
            f'<rect x="{left}" y="{y}" width="{right - left}" height="22" fill="#4f83cc"/>',
            f'<path d="M{x(target)} {y - 3}v28" stroke="#d9731a" stroke-width="3"/>',
            f'<text x="{max(right, x(target)) + 8}" y="{y + 16}" font-weight="bold">{ratio}×</text>',
        ]
    caption = "The peer's time over Regalia's. The orange mark is the target."
    marks.append(f'<text x="250" y="{bottom + 42}" fill="#6b7380">{caption}</text>')
    style = 'font-family="sans-serif" font-size="13" fill="#1c2230"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 {bottom + 54}" {style}>', *marks, "</svg>\n"]
    )


def texts() -> dict[Path, str]:
    """What each made file should hold."""
    return {
        DOCS / "definition.schema.json": json.dumps(definition_schema(), indent=1, ensure_ascii=False) + "\n",
        PICTURES / "ratios.svg": _chart((DOCS / "performance.md").read_text("utf-8")),
        **{page: _KEYS.sub(_table, page.read_text("utf-8")) for page in (DOCS / "definition.md", DOCS / "cuboids.md")},
    }


if __name__ == "__main__":
    for path, text in texts().items():
        path.write_text(text, "utf-8", newline="\n")
