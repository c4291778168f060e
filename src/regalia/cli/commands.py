"""The commands. Each imports what it needs when it runs, so that help and errors come at once."""

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

import regalia
from regalia.cli import reports
from regalia.cli.options import Finishing, Limits, Loading, Output, Playing
from regalia.cli.progress import progress_bar
from regalia.cli.terminal import complain, for_shell, refuse_warnings, say, say_json
from regalia.errors import RegaliaError, counted, shown, warn

if TYPE_CHECKING:
    from regalia import Character, Definition, Model


def _version() -> str:
    from importlib.metadata import version

    return version("regalia")


app = App(
    name="regalia",
    help="Dress a 3D character from parts, make its hair and capes swing, and bake it to glTF.",
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), consume_multiple=False),
)


def _write(model: "Model", output: Path, character: "Character", strict: bool = False) -> None:
    """What the format cannot hold is a warning too, so --strict is applied after encoding and before writing."""
    from regalia.formats import files, writing
    from regalia.pipeline.formats import for_format
    from regalia.runtime.character import rig_of

    data = writing.encoded(for_format(model, output, rig_of(character)), output, rig_of(character))
    refuse_warnings(strict)
    files.write_bytes(output, data)
    meshes = sum(node.geometry is not None for node in model.nodes)
    contents = ", ".join(
        [counted(len(model.joints), "joint"), counted(meshes, "mesh"), counted(len(model.clips), "clip")]
    )
    say(f"Wrote {shown(output)}: {contents}.")
    reports.show_webp(model, output)


def _write_definition(definition: "Definition", output: Path, loading: Loading) -> None:
    """What the format cannot say is a warning too, so --strict is applied after encoding and before writing."""
    from regalia.formats import files, writing
    from regalia.pipeline.write import writable

    data = writing.encoded(writable(definition, output, loading.root or ()), output)
    refuse_warnings(loading.strict)
    files.write_bytes(output, data)


@app.command(sort_key=0)
def demo(folder: Path = Path("regalia-demo"), /) -> None:
    """Write the example knight to a folder, bake it, and draw it.

    Parameters
    ----------
    folder
        Where the files go. Any that you have edited there are kept, and used.
    """
    from regalia.cli.ahead import compile_ahead
    from regalia.pipeline.demo import DEFINITION, copy_example

    for path in copy_example(folder):
        complain("note", f"{shown(path)} differs from the example's, and is kept.")
    definition = folder / DEFINITION
    say(f"The example is in {shown(folder)}.")
    knight = regalia.load(definition)
    compile_ahead(knight)
    with progress_bar("Baking") as progress:
        baked = regalia.bake(knight, progress=progress)
    _write(baked, definition.with_suffix(".glb"), knight)
    with progress_bar("Drawing") as progress:
        clip = "Run" if "Run" in knight.clips else None
        regalia.render(knight, definition.with_suffix(".gif"), clip=clip, view=(65, 10), size=400, progress=progress)
    say(f"Wrote {shown(definition.with_suffix('.gif'))}.")
    quoted = for_shell(definition.as_posix())
    say()
    say(f"Open the .glb in any glTF viewer. Then change a number in {shown(definition)}, and try:")
    say(f"  regalia render {quoted} --clip Jump --debug -o jump.gif")
    say(f"  regalia check {quoted}")
    say(f"  regalia edit {quoted}")
    say(f"  regalia bake {quoted} -o knight.glb")


@app.command(sort_key=0.5)
def init(model: Path, /, *parts: Path, output: Output, force: bool = False, loading: Loading | None = None) -> None:
    """Write a working definition for a character: parts attached, loose things found, lozenges fitted.

    Parameters
    ----------
    model
        The character's own file.
    parts
        Skinned parts and garments to wear, props to hold, and files of clips.
    output
        The .toml or .cdf file to write.
    force
        Replace a definition that is there already.
    """
    from regalia.formats.writing import check_target

    loading = loading or Loading()
    loading.refuse_all_but("`init`", "clips")
    check_target("definition", output, [model, *parts])
    if output.exists() and not force:
        raise RegaliaError(f"{shown(output)} is there already, and may hold your work. Replace it with --force.")
    draft = regalia.init(model, *parts, clips=loading.clips or (), roots=loading.root or ())
    check_target("definition", output, draft.sources)
    _write_definition(draft.definition, output, loading)
    for label, lines in (("Found", draft.found), ("Did not find", draft.missing)):
        for line in lines:
            say(f"{label} {line}.")
    baked = for_shell(f"{output.stem}_baked.glb")
    say(f"Wrote {shown(output)}. Next: regalia bake {for_shell(output.as_posix())} -o {baked}")


@app.command(sort_key=1)
def bake(
    source: Path,
    /,
    *,
    output: Output,
    playing: Playing | None = None,
    finishing: Finishing | None = None,
    loading: Loading | None = None,
) -> None:
    """Assemble a character, simulate its clips, and write one glTF or FBX file.

    Parameters
    ----------
    source
        A definition, or any readable model.
    output
        The .glb, .gltf, .fbx or .vrm file to write.
    """
    from regalia.cli.ahead import compile_ahead
    from regalia.pipeline.convert import finished
    from regalia.pipeline.formats import check_format
    from regalia.runtime.character import rig_of

    playing, loading = playing or Playing(), loading or Loading()
    options = (finishing or Finishing()).options()
    character = loading.load(source)
    check_format(rig_of(character), output)
    compile_ahead(character)
    with progress_bar("Baking") as progress:
        baked = regalia.bake(character, **playing.options(), progress=progress)
    baked = finished(baked, **options, report=reports.show_savings)
    _write(baked, output, character, loading.strict)


@app.command(sort_key=2)
def convert(
    source: Path,
    output: Path,
    /,
    *,
    scale: float = 1,
    finishing: Finishing | None = None,
    loading: Loading | None = None,
) -> None:
    """Write a model or a definition as glTF or FBX, assembled but not simulated; or a definition as TOML or CDF.

    Parameters
    ----------
    source
        A definition, or any readable model.
    output
        The .glb, .gltf, .fbx, .vrm, .toml or .cdf file to write; or a .png, for a template of the model's UVs.
    scale
        Multiplies the size of the whole model, such as 0.01 for one in centimetres.
    """
    from regalia.formats.files import check_output
    from regalia.formats.registry import writers
    from regalia.pipeline.convert import finished, scaled

    loading = loading or Loading()
    definitions = writers("definition")
    if output.suffix.lower() in (".png", *definitions) and (scale != 1 or finishing not in (None, Finishing())):
        raise RegaliaError(
            "--scale, --lods, --lod-nodes and --tangents are for glTF output, or FBX, as are --png and --optimize. "
            "In a definition, set `scale`."
        )
    if output.suffix.lower() == ".png":
        from regalia.rendering.template import write_template

        write_template(loading.load(source).model, output)
        say(f"Wrote {shown(output)}, a template to paint on.")
        return
    if output.suffix.lower() not in definitions:
        options = (finishing or Finishing()).options()
        character = loading.load(source)
        model = finished(scaled(character.model, scale), **options, report=reports.show_savings)
        _write(model, output, character, loading.strict)
        return
    loading.refuse_all_but("converting a definition")
    check_output(output, [source])
    _write_definition(regalia.read_definition(source, roots=loading.root or ()), output, loading)
    say(f"Wrote {shown(output)}.")


@app.command(sort_key=2.5)
def export(
    source: Path,
    /,
    *,
    target: Annotated[str, Parameter(name="--for")],
    output: Output,
    playing: Playing | None = None,
    loading: Loading | None = None,
) -> None:
    """Write a folder for an engine, in which the character's loose parts move live.

    Parameters
    ----------
    source
        A definition, or any readable model.
    target
        three or godot.
    output
        The folder to write. Files of the same names there are replaced.
    """
    from regalia.cli.ahead import compile_ahead
    from regalia.exporting.targets import TARGETS
    from regalia.pipeline.export import check_folder, folder_of, write_folder

    playing, loading = playing or Playing(), loading or Loading()
    check_folder(output, target)
    character = loading.load(source)
    compile_ahead(character)
    with progress_bar("Baking") as progress:
        files = folder_of(character, target, source.stem, **playing.options(), progress=progress)
    refuse_warnings(loading.strict)
    written = write_folder(character, output, files)
    next_step = TARGETS[target].next_step.format(folder=for_shell(output.as_posix()))
    say(f"Wrote {counted(len(written), 'file')} to {shown(output)}. Next: {next_step}.")


@app.command(sort_key=3)
def inspect(source: Path, /, *, json: bool = False, loading: Loading | None = None) -> None:
    """List a character's joints, meshes, materials, sockets, clips and attachments.

    Parameters
    ----------
    source
        A definition, or any readable model.
    json
        Print JSON.
    """
    from regalia.pipeline.describe import describe

    (say_json if json else reports.show_contents)(describe((loading or Loading()).load(source)))


@app.command(sort_key=4)
def check(
    source: Path,
    /,
    *,
    json: bool = False,
    plot: Path | None = None,
    playing: Playing | None = None,
    loading: Loading | None = None,
    limits: Limits | None = None,
) -> bool:
    """Find set-up faults, and measure the motion. The exit status is 1 if the check fails.

    Parameters
    ----------
    source
        A definition, or any readable model.
    json
        Print JSON.
    plot
        A .png to draw overlap, swing, clipped area and stretch over time in.
    """
    from regalia.cli.ahead import compile_ahead
    from regalia.formats.pictures import check_picture_target

    playing, loading = playing or Playing(), loading or Loading()
    character = loading.load(source)
    if plot:
        check_picture_target(plot, character.model.sources, (".png",))
    thresholds = dataclasses.replace(character.definition.thresholds, **(limits or Limits()).options())
    compile_ahead(character)
    with progress_bar("Checking") as progress:
        report = regalia.check(character, **playing.options(), thresholds=thresholds, progress=progress)
    if plot:
        report.plot(plot)
    result = report.as_dict() | {"passed": not report.findings if loading.strict else report.passed}
    (say_json if json else reports.show_check)(result)
    return bool(result["passed"])


@app.command(sort_key=5)
def render(
    source: Path,
    /,
    *,
    output: Output,
    clip: str | None = None,
    time: float | None = None,
    view: Annotated[str, Parameter(allow_leading_hyphen=True)] = "quarter",
    size: str = "512",
    sheet: int | None = None,
    fps: float = 30,
    debug: bool = False,
    depth: int | None = None,
    eye: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    loading: Loading | None = None,
) -> None:
    """Draw a still, a contact sheet, a turntable or an animation.

    Parameters
    ----------
    source
        A definition, or any readable model.
    output
        A .png for a still; a .gif, .webp or .mp4 for an animation.
    clip
        The clip to show. Without it a still shows the bind pose, and the rest play the first clip.
    time
        One moment of the clip, in seconds.
    view
        quarter, front, left, back, right, rear-quarter, top, turntable, or degrees such as 120,15.
    size
        Pixels, such as 512 or 640x480.
    sheet
        Draw this many frames side by side.
    fps
        Frames a second of an animation.
    debug
        Show joints, sockets, lozenges, capsules, limits and links.
    depth
        With --debug, show the boxes of collision trees down to this depth.
    eye
        Stand at X,Y,Z, as inside a map, rather than frame the whole. --view turns the camera.
    """
    try:
        width, _, height = size.lower().partition("x")
        pixels = int(width), int(height or width)
    except ValueError:
        raise RegaliaError(f"--size must be pixels, such as 512 or 640x480, not {size!r}.") from None
    try:
        azimuth, _, elevation = view.partition(",")
        angles: str | tuple[float, float] = float(azimuth), float(elevation or 10)
    except ValueError:
        angles = view
    try:
        eye_position = [float(part) for part in (eye or "0").split(",")]
    except ValueError:
        raise RegaliaError(f"--eye must be a position, such as 0,1.6,4, not {eye!r}.") from None
    character = (loading or Loading()).load(source)
    if clip is not None:
        from regalia.cli.ahead import compile_ahead

        compile_ahead(character)
    with progress_bar("Drawing") as progress:
        regalia.render(
            character,
            output,
            clip=clip,
            time=time,
            view=angles,
            size=pixels,
            sheet=sheet,
            fps=fps,
            debug=debug,
            depth=depth,
            eye=None if eye is None else eye_position,
            progress=progress,
        )
    say(f"Wrote {shown(output)}.")


@app.command(sort_key=6)
def edit(
    source: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    port: int = 0,
    no_browser: bool = False,
    loading: Loading | None = None,
) -> None:
    """Open the character editor in the browser, until Ctrl-C.

    Parameters
    ----------
    source
        A definition; or any readable model, to start a new one.
    output
        The .toml or .cdf file that a new definition is saved to. It goes beside the model if not given.
    port
        The port on 127.0.0.1; 0 takes any that is free.
    no_browser
        Only print the address.
    """
    import webbrowser

    from regalia.editor import Server, Session
    from regalia.threejs import has_three

    loading = loading or Loading()
    loading.refuse_all_but("`edit`", "clips")
    session = Session(source, output=output, roots=loading.root or (), clips=loading.clips or ())
    for message in session.warnings:
        warn(message)
    refuse_warnings(loading.strict)
    server = Server(session, port)
    if not has_three():
        complain("note", "Regalia was installed without npm, so the page loads three.js from the internet.")
    say(f"The editor is at {server.address}")
    sys.stdout.flush()
    server.run(ready=None if no_browser else lambda: webbrowser.open(server.address))
    if session.is_unsaved:
        complain("note", "the edits since the last save were not kept.")


@app.command(sort_key=7)
def batch(
    *sources: str,
    output: Output,
    extension: Annotated[str, Parameter(name="--format")] = "glb",
    part: list[str] | None = None,
    check: bool = False,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    json: bool = False,
    playing: Playing | None = None,
    finishing: Finishing | None = None,
    loading: Loading | None = None,
    limits: Limits | None = None,
) -> bool:
    """Bake many characters. The exit status is 1 if any job fails.

    Parameters
    ----------
    sources
        Definitions and models, or patterns such as "heroes/**/*.toml".
    output
        The folder for the baked files and the report.
    extension
        glb, gltf, fbx or vrm.
    part
        NAME=FILE: an alternative model for an attachment, a socket or "base"; a pattern for many, or
        nothing for none. Repeatable. Every combination is baked.
    check
        Check each character too.
    force
        Bake even what is up to date.
    jobs
        How many processes to use; one for each processor if not given.
    scheduler
        Run on the Dask cluster at this address, such as tcp://build:8786.
    json
        Print the report as JSON.
    """
    from regalia.batch import Settings, plan, run_batch

    loading, thresholds = loading or Loading(), (limits or Limits()).options()
    if thresholds and not check:
        raise RegaliaError("thresholds apply only with --check.")
    settings = Settings(
        loading.options(),
        (playing or Playing()).options(),
        (finishing or Finishing()).options(),
        thresholds if check else None,
        loading.strict,
    )
    planned = plan(sources, part or (), output, settings, extension)
    with progress_bar("Baking") as progress:
        report = run_batch(planned, output, force=force, processes=jobs, scheduler=scheduler, progress=progress)
    (say_json if json else reports.show_batch)(report)
    return bool(report["passed"])
