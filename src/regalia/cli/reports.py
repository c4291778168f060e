"""The results of `inspect`, `check` and `batch`, for people. Each takes what --json would print."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from regalia.cli.terminal import complain, say, table
from regalia.errors import counted, listing

if TYPE_CHECKING:
    from regalia import Model

#: Deeper nodes are indented no further, so that a long rope stays readable.
_DEEPEST = 24


def _section(title: str, heads: list[str], rows: list[list[object]]) -> None:
    if rows:
        say()
        say(title)
        table(heads, rows)


def _tree(nodes: list[dict[str, Any]]) -> None:
    children: dict[int, list[int]] = {}
    for index, node in enumerate(nodes):
        children.setdefault(node["parent"], []).append(index)
    pending = [(root, 1) for root in reversed(children.get(-1, []))]
    while pending:
        index, depth = pending.pop()
        kinds = nodes[index]["kinds"]
        note = "" if kinds == ["joint"] else f"  ({', '.join(kinds) or 'empty'})"
        say(f"{'  ' * min(depth, _DEEPEST)}{nodes[index]['name'] or '(no name)'}{note}")
        pending += [(child, depth + 1) for child in reversed(children.get(index, []))]


def _summary(attachment: dict[str, Any]) -> str:
    words = [attachment.get("model", ""), f"on {attachment['joint']}" if "joint" in attachment else ""]
    words += [key for key in ("pendulum", "spring", "projection", "redirect", "hidden") if key in attachment]
    words += [f"moves {counted(len(attachment['simulates']), 'node')}"] if attachment["simulates"] else []
    return ", ".join(filter(None, words))


def _mesh_row(mesh: dict[str, Any]) -> list[object]:
    levels = ", ".join(str(level["triangles"]) for level in mesh["levels"])
    counts = (mesh[key] for key in ("surfaces", "draw_calls", "weights", "morph_targets"))
    return [mesh["name"], mesh["vertices"], levels, *counts, ", ".join(mesh["materials"])]


def show_contents(contents: dict[str, Any]) -> None:
    from regalia.model.humanoid import ROLES

    counts = [
        counted(len(contents[key]), noun) for key, noun in (("joints", "joint"), ("meshes", "mesh"), ("clips", "clip"))
    ]
    say(f"{contents['name']}: {', '.join(counts)}")
    if contents["copyright"]:
        say(f"Copyright: {contents['copyright']}")
    _section("Licence", ["term", ""], [list(term) for term in contents["licence"].items()])
    for terms in contents["part_licences"]:
        _section("Licence of a part", ["term", ""], [list(term) for term in terms.items()])
    say()
    say("Nodes")
    _tree(contents["nodes"])
    heads = ["name", "vertices", "triangles by level", "surfaces", "draw calls", "weights", "morphs", "materials"]
    _section("Meshes", heads, list(map(_mesh_row, contents["meshes"])))
    users: dict[int, list[str]] = {}
    for mesh in contents["meshes"]:
        users.setdefault(mesh["object"], []).append(mesh["name"])
    _section(
        "Shared objects", ["nodes", "names"], [[len(names), listing(names)] for names in users.values() if names[1:]]
    )
    _section(
        "Materials",
        ["name", "alpha", "sides", "textures and extensions"],
        [
            [m["name"], m["alpha"], 1 + m["double_sided"], ", ".join(m["textures"] + m["extensions"])]
            for m in contents["materials"]
        ],
    )
    _section(
        "Sockets",
        ["name", "joint", "holds"],
        [[s["name"], s["joint"] or "", ", ".join(s["holds"])] for s in contents["sockets"]],
    )
    _section(
        "Controls",
        ["name", "value"],
        [[name, ", ".join(f"{v:g}" for v in value)] for name, value in contents["controls"].items()],
    )
    _section(
        "Clips",
        ["name", "from", "to", "tracks"],
        [[c["name"], f"{c['start']:.2f}", f"{c['end']:.2f}", c["tracks"]] for c in contents["clips"]],
    )
    _section(
        "Attachments", ["name", "type", ""], [[a["name"], a["type"], _summary(a)] for a in contents["attachments"]]
    )
    _section(
        f"Humanoid roles, with the standing pose taken from {contents['reference_pose']}",
        ["role", "joint", "chosen"],
        [
            [role, contents["roles"][role], contents["role_reasons"][role]]
            for role in ROLES
            if role in contents["roles"]
        ],
    )
    _section(
        "Loose matches",
        ["in", "joint", "is the base's"],
        [[owner, theirs, ours] for owner, pairs in contents["loose_matches"].items() for theirs, ours in pairs.items()],
    )


def _surface_row(metrics: dict[str, Any]) -> list[object]:
    kinds = ("body", "floor", "layers", "props")
    kind = max(kinds, key=lambda kind: metrics[kind]["area"])
    worst = metrics[kind]
    return [
        metrics["clip"],
        metrics["attachment"],
        *(f"{metrics[kind]['area']:.1%}" for kind in kinds),
        f"{max(metrics['legs']['frames'], metrics['arms']['frames']):.0%}",
        f"{metrics['stretch']:.0%}",
        f"{metrics['pop']:.1%}" if metrics["pop_after"] else "-",
        f"{worst['depth_mm']:.0f} mm in {worst['part'] or kind} at {worst['time']:.2f} s" if worst["area"] else "",
    ]


def _joints_row(metrics: dict[str, Any]) -> list[object]:
    loops, shows = metrics["seam_speed"] is not None, metrics["overlap_mm"] >= 0.05
    return [
        metrics["clip"],
        metrics["attachment"],
        f"{metrics['overlap_mm']:.1f}",
        f"{max(metrics['past_limit_degrees'], metrics['past_limit_mm']):.2f}",
        f"{metrics['pinned']:.0%}",
        f"{metrics['jitter_mm']:.3f}",
        f"{max(metrics['seam_degrees'], metrics['seam_mm']):.2f}" if loops else "-",
        f"{metrics['seam_speed']:.2f}" if loops else "-",
        f"{metrics['lozenge']} at {metrics['overlap_time']:.2f} s: {metrics['cause']}" if shows else "",
    ]


def show_check(report: dict[str, Any]) -> None:
    if report["figures"]:
        heads = [
            "clip",
            "attachment",
            "overlap mm",
            "past limit",
            "pinned",
            "jitter mm",
            "seam",
            "seam speed",
            "deepest overlap",
        ]
        table(heads, map(_joints_row, report["figures"]))
        say()
        heads = [
            "clip",
            "attachment",
            "body",
            "floor",
            "layers",
            "props",
            "pierced",
            "stretch",
            "pop",
            "worst clipping",
        ]
        table(heads, map(_surface_row, report["figures"]))
    else:
        say("Nothing is simulated.")
    say()
    for remedy in dict.fromkeys(diagnostic["remedy"] for diagnostic in report["findings"]):
        for diagnostic in report["findings"]:
            if diagnostic["remedy"] == remedy:
                say(f"{diagnostic['severity']}: {diagnostic['message']}")
        say(f"  {remedy}")
    errors = sum(diagnostic["severity"] == "error" for diagnostic in report["findings"])
    summary = f"{counted(errors, 'error')}, {counted(len(report['findings']) - errors, 'warning')}"
    say(f"{'Passed' if report['passed'] else 'Failed'}: {summary}.")


def show_savings(savings: dict[str, Any]) -> None:
    before, after = savings["before"], savings["after"]
    table(["", "before", "after"], ([key.replace("_", " "), f"{before[key]:,}", f"{after[key]:,}"] for key in before))
    error, tolerance = savings["error_mm"], savings["tolerance_mm"]
    why = ", because some had more than four weights" if error > tolerance else ""
    say(f"Vertices moved by up to {error:.2f} mm{why}. The tolerance is {tolerance:.3g} mm.")


def show_webp(model: "Model", output: Path) -> None:
    """Not every engine reads the extension that glTF needs for these."""
    images = {
        each.image for node in model.nodes for material in node.materials if material for each in material.textures()
    }
    if output.suffix.lower() in (".glb", ".gltf") and any(image.mime_type == "image/webp" for image in images):
        say("Its WebP images are kept, and need EXT_texture_webp. For an engine without that, add --png.")


def show_batch(report: dict[str, Any]) -> None:
    for job in report["jobs"]:
        for warning in job["warnings"]:
            complain("warning", f"{job['name']}: {warning}")
        for error in job["errors"]:
            complain("error", f"{job['name']}: {error}")
    table(["output", "result", "seconds"], ([j["name"], j["status"], f"{j['seconds']:.1f}"] for j in report["jobs"]))
    say()
    if savings := [job["savings"] for job in report["jobs"] if job["savings"]]:
        before, after = (sum(each[when]["bytes"] for each in savings) for when in ("before", "after"))
        error = max(each["error_mm"] for each in savings)
        say(f"Optimized from {before:,} bytes to {after:,}. Vertices moved by up to {error:.2f} mm.")
    summary = ", ".join(f"{report[status]:,} {status}" for status in ("baked", "skipped", "failed"))
    say(f"{'Done' if report['passed'] else 'Failed'}: {summary}. The report is {report['report']}.")
