"""The groups of flags that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import regalia
from regalia.cli.terminal import refuse_warnings
from regalia.errors import RegaliaError

if TYPE_CHECKING:
    from regalia import Character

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
    solver: Literal["rods", "mesh"] | None = None
    """What simulates chains, rows and cloth, in place of the definition's `solver`."""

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
            "solver": self.solver,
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
    for text in given or ():
        if not all(text.partition("=")):
            raise RegaliaError(f"{flag} takes {form}, not {text!r}.")
    return dict(text.partition("=")[::2] for text in given or ())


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

    def options(self) -> dict[str, Any]:
        """As `regalia.bake` and `regalia.check` take them."""
        loop = None if self.loop == "auto" else self.loop == "yes"
        return {"clips": self.clip, "fps": self.fps, "loop": loop, "settle": self.settle}


@Parameter(name="*")
@dataclass
class Finishing:
    lods: str | None = None
    """Add levels of detail with these shares of the triangles, such as 0.5,0.25."""
    lod_nodes: bool = False
    """Write levels as nodes named _LOD0, _LOD1 and so on, rather than with MSFT_lod."""
    tangents: bool = False
    """Add MikkTSpace tangents to the meshes that have none."""
    png: bool = False
    """Write WebP images as PNG, for engines that cannot read them."""
    optimize: bool = False
    """Merge meshes, remove the keys and joints that do not show, and pack the rest."""
    tolerance: float | None = None
    """How far optimizing may move a vertex, in mm: 2, or a thousandth of a smaller model."""
    meshopt: bool = False
    """Optimize, and compress too. The file then needs EXT_meshopt_compression."""

    def options(self) -> dict[str, Any]:
        """As `finished` takes them."""
        try:
            ratios = [float(ratio) for ratio in self.lods.split(",")] if self.lods else []
        except ValueError:
            raise RegaliaError(
                f"--lods must be shares of the triangles, such as 0.5,0.25, not {self.lods!r}."
            ) from None
        options = {"lods": ratios, "lod_nodes": self.lod_nodes, "tangents": self.tangents, "png": self.png}
        return options | {"optimizing": self._optimizing()}

    def _optimizing(self) -> dict[str, Any] | None:
        if not (self.optimize or self.meshopt):
            if self.tolerance is not None:
                raise RegaliaError("--tolerance applies only with --optimize.")
            return None
        from regalia.pipeline.optimize import check_options

        check_options(self.tolerance, self.meshopt)
        return {"tolerance": self.tolerance, "meshopt": self.meshopt}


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
    max_area: float | None = None
    """The share of the loose area in the body or the floor, in any frame, from 0 to 1."""
    max_depth: float | None = None
    """How deep it may lie without counting, as a share of the character's height."""
    max_pierced: float | None = None
    """The share of a clip in which a limb passes through an attachment."""
    max_layers: float | None = None
    """The share of the loose area that crosses another garment."""
    max_props: float | None = None
    """The share of the loose area in props and rigid parts."""
    max_stretch: float | None = None
    """The fraction by which an attachment's edges grow."""
    max_pop: float | None = None
    """How far it jumps from one clip into the next, as a share of the character's height."""
    max_skin: float | None = None
    """The skin that shows through clothes, in cm² on a figure 1.8 m tall."""

    def options(self) -> dict[str, float]:
        """The fields of `Thresholds` that were given."""
        return {key.removeprefix("max_"): value for key, value in vars(self).items() if value is not None}
