"""The commands. Each imports what it needs when it runs, so that help and errors come at once."""

import dataclasses
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

import regalia
from regalia.cli import reports
from regalia.cli.terminal import complain, progress_bar, refuse_warnings, say, say_json
from regalia.errors import RegaliaError, counted, shown

if TYPE_CHECKING:
    from regalia import Character, Model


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

Output = Annotated[Path, Parameter(name=["--output", "-o"])]


@Parameter(name="*")
@dataclass
class Loading:
    root: list[Path] | None = None
    """A folder in which references resolve. Repeatable."""
    clips: list[Path] | None = None
    """A file with more clips. Repeatable."""
    strict: bool = False
    """Fail on any warning."""
    bind: list[str] | None = None
    """SOCKET=FILE: put a model into the sockets that fit a name or pattern. Repeatable."""
    set: list[str] | None = None
    """NAME=VALUE: a cuboid model's control, or a Molang query. A rotation is X,Y,Z. Repeatable."""
    mesh: list[str] | None = None
    """Take only these meshes of the model, by name or pattern. Repeatable."""
    texture_size: float | None = None
    """The side in texels of .t3d textures whose images are not found: 128."""
    raw_brushes: bool = False
    """Keep a .t3d map's brushes as they are, rather than combine them."""

    def options(self) -> dict[str, Any]:
        """As `regalia.load` takes them."""
        values: dict[str, Any] = {}
        for name, text in _pairs("--set", "NAME=VALUE", self.set).items():
            try:
                values[name] = [float(part) for part in text.split(",")] if "," in text else float(text)
            except ValueError:
                raise RegaliaError(f"--set {name} needs a number, or numbers joined by commas; not {text!r}.") from None
        return {
            "clips": self.clips or (),
            "roots": self.root or (),
            "bind": _pairs("--bind", "SOCKET=FILE", self.bind),
            "values": values,
            "meshes": self.mesh or (),
            "texture_size": self.texture_size,
            "raw_brushes": self.raw_brushes,
        }

    def refuse_all_but(self, purpose: str, *fields: str) -> None:
        if given := [name for name, value in vars(self).items() if value and name not in (*fields, "root", "strict")]:
            raise RegaliaError(
                f"--{given[0].replace('_', '-')} does not apply to {purpose}. Write it into the definition."
            )

    def load(self, source: Path) -> "Character":
        character = regalia.load(source, **self.options())
        refuse_warnings(self.strict)
        return character


def _pairs(flag: str, form: str, given: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=")[::2] for text in given or ()]
    if not all(map(all, pairs)):
        raise RegaliaError(
            f"{flag} takes {form}, not "
            f"{next(t for t, pair in zip(given or (), pairs, strict=True) if not all(pair))!r}."
        )
    return dict(pairs)


@Parameter(name="*")
@dataclass
class Playing:
    clip: list[str] | None = None
    """A clip to use, or a pattern such as "Run*". Repeatable; all of them if not given."""
    fps: float = 30
    """Keys a second on simulated tracks."""
    loop: Literal["auto", "yes", "no"] = "auto"
    """Whether clips loop. With auto the definition decides, or else the clip's own ends."""
    settle: float = 30
    """The most seconds that a clip's opening pose is held for the simulation to come to rest."""

    @property
    def looping(self) -> bool | None:
        return None if self.loop == "auto" else self.loop == "yes"


@Parameter(name="*")
@dataclass
class Finishing:
    lods: str | None = None
    """Add levels of detail with these shares of the triangles, such as 0.5,0.25."""
    lod_nodes: bool = False
    """Write levels as nodes named _LOD0, _LOD1 and so on, rather than with MSFT_lod."""
    tangents: bool = False
    """Add MikkTSpace tangents to the meshes that have none."""

    def apply(self, model: "Model") -> "Model":
        from regalia.pipeline.convert import finished

        try:
            ratios = [float(ratio) for ratio in self.lods.split(",")] if self.lods else []
        except ValueError:
            raise RegaliaError(
                f"--lods must be shares of the triangles, such as 0.5,0.25, not {self.lods!r}."
            ) from None
        return finished(model, ratios, self.lod_nodes, self.tangents)


@Parameter(name="*", group="Thresholds")
@dataclass
class Limits:
    max_overlap: float | None = None
    """The deepest overlap with a lozenge, in mm."""
    max_limit: float | None = None
    """The largest angle past a limit, in degrees."""
    max_pinned: float | None = None
    """The share of a clip spent at a limit, from 0 to 1."""
    max_jitter: float | None = None
    """How far a tip moves in a tick at rest, in mm."""
    max_seam: float | None = None
    """The jump across a loop's seam, in degrees."""
    max_seam_speed: float | None = None
    """The change of velocity across a loop's seam, over the largest elsewhere."""


def _write(model: "Model", output: Path) -> None:
    regalia.write(model, output)
    meshes = sum(node.geometry is not None for node in model.nodes)
    contents = ", ".join(
        [counted(len(model.joints), "joint"), counted(meshes, "mesh"), counted(len(model.clips), "clip")]
    )
    say(f"Wrote {shown(output)}: {contents}.")


@app.command(sort_key=0)
def demo(folder: Path = Path("regalia-demo"), /) -> None:
    """Write the example knight to a folder, bake it, and draw it.

    Parameters
    ----------
    folder
        Where the files go. Any that you have edited there are kept, and used.
    """
    from regalia.pipeline.demo import DEFINITION, copy_example

    for path in copy_example(folder):
        complain("note", f"{shown(path)} differs from the example's, and is kept.")
    definition = folder / DEFINITION
    say(f"The example is in {shown(folder)}.")
    knight = regalia.load(definition)
    with progress_bar("Baking") as progress:
        baked = regalia.bake(knight, progress=progress)
    _write(baked, definition.with_suffix(".glb"))
    with progress_bar("Drawing") as progress:
        clip = "Run" if "Run" in knight.clips else None
        regalia.render(knight, definition.with_suffix(".gif"), clip=clip, view=(65, 10), size=400, progress=progress)
    say(f"Wrote {shown(definition.with_suffix('.gif'))}.")
    quoted = shlex.quote(definition.as_posix())
    say()
    say(f"Open the .glb in any glTF viewer. Then change a number in {shown(definition)}, and try:")
    say(f"  regalia render {quoted} --clip Jump --debug -o jump.gif")
    say(f"  regalia check {quoted}")
    say(f"  regalia bake {quoted} -o knight.glb")


@app.command(sort_key=0.5)
def init(model: Path, /, *parts: Path, output: Output, force: bool = False, loading: Loading | None = None) -> None:
    """Write a working definition for a character: parts attached, loose things found, lozenges fitted.

    Parameters
    ----------
    model
        The character's own file.
    parts
        Skinned parts to wear, props to hold, and files of clips.
    output
        The .toml or .cdf file to write.
    force
        Replace a definition that is there already.
    """
    from regalia.formats.registry import check_definition_target

    loading = loading or Loading()
    loading.refuse_all_but("`init`", "clips")
    check_definition_target(output, [model, *parts])
    if output.exists() and not force:
        raise RegaliaError(f"{shown(output)} is there already, and may hold your work. Replace it with --force.")
    draft = regalia.init(model, *parts, clips=loading.clips or (), roots=loading.root or ())
    refuse_warnings(loading.strict)
    check_definition_target(output, draft.sources)
    regalia.write(draft.definition, output)
    for label, lines in (("Found", draft.found), ("Did not find", draft.missing)):
        for line in lines:
            say(f"{label} {line}.")
    say(
        f"Wrote {shown(output)}. Next: regalia bake {shlex.quote(output.as_posix())} -o "
        f"{shlex.quote(output.with_suffix('.glb').name)}"
    )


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
    """Assemble a character, simulate its clips, and write one glTF file.

    Parameters
    ----------
    source
        A definition, or any readable model.
    output
        The .glb or .gltf file to write.
    """
    from regalia.formats.registry import check_model_target

    playing, loading = playing or Playing(), loading or Loading()
    character = loading.load(source)
    check_model_target(output, character.model.sources)
    with progress_bar("Baking") as progress:
        baked = regalia.bake(
            character,
            clips=playing.clip,
            fps=playing.fps,
            loop=playing.looping,
            settle=playing.settle,
            progress=progress,
        )
    baked = (finishing or Finishing()).apply(baked)
    refuse_warnings(loading.strict)
    _write(baked, output)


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
    """Write a model or a definition as glTF, assembled but not simulated; or a definition as TOML or CDF.

    Parameters
    ----------
    source
        A definition, or any readable model.
    output
        The .glb, .gltf, .toml or .cdf file to write; or a .png, for a template of the model's UVs.
    scale
        Multiplies the size of the whole model, such as 0.01 for one in centimetres.
    """
    from regalia.formats.files import check_output
    from regalia.formats.registry import DEFINITIONS
    from regalia.pipeline.convert import scaled

    loading = loading or Loading()
    if output.suffix.lower() == ".png":
        from regalia.pipeline.template import write_template

        write_template(loading.load(source).model, output)
        say(f"Wrote {shown(output)}, a template to paint on.")
        return
    if output.suffix.lower() not in DEFINITIONS:
        model = (finishing or Finishing()).apply(scaled(loading.load(source).model, scale))
        refuse_warnings(loading.strict)
        _write(model, output)
        return
    if scale != 1 or finishing not in (None, Finishing()):
        raise RegaliaError("--scale, --lods and --tangents are for glTF output. In a definition, set `scale`.")
    loading.refuse_all_but("converting a definition")
    check_output(output, [source])
    definition = regalia.read_definition(source, roots=loading.root or ())
    refuse_warnings(loading.strict)
    regalia.write(definition, output, roots=loading.root or ())
    say(f"Wrote {shown(output)}.")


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
        A .png to draw overlap and swing over time in.
    """
    from regalia.formats.pictures import check_picture_target

    playing, loading = playing or Playing(), loading or Loading()
    character = loading.load(source)
    if plot:
        check_picture_target(plot, character.model.sources, (".png",))
    given = {key.removeprefix("max_"): value for key, value in vars(limits or Limits()).items() if value is not None}
    thresholds = dataclasses.replace(character.definition.thresholds, **given)
    with progress_bar("Checking") as progress:
        report = regalia.check(
            character,
            clips=playing.clip,
            fps=playing.fps,
            loop=playing.looping,
            settle=playing.settle,
            thresholds=thresholds,
            progress=progress,
        )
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
        place = [float(part) for part in (eye or "0").split(",")]
    except ValueError:
        raise RegaliaError(f"--eye must be a position, such as 0,1.6,4, not {eye!r}.") from None
    character = (loading or Loading()).load(source)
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
            eye=None if eye is None else place,
            progress=progress,
        )
    say(f"Wrote {shown(output)}.")
