"""The resource pack around a Bedrock file, and the client entity that gives a geometry its texture and animations."""

from collections.abc import Collection, Iterator
from pathlib import Path

from regalia.errors import shown
from regalia.formats.cuboids.faults import dispensable
from regalia.formats.cuboids.surfaces import Alpha
from regalia.formats.cuboids.terms import read_scripts
from regalia.formats.cuboids.variables import Script
from regalia.formats.files import Files, files_below, locate
from regalia.formats.json_text import Entry, JsonFile, parse_json5

#: The game's materials for any entity: what alpha means in each, and whether the backs of faces are drawn.
#: The plain one is taken as double-sided too, so that a model looks as it does in Blockbench.
_MATERIALS: dict[str, tuple[Alpha, bool]] = {
    "entity": ("opaque", True),
    "entity_static": ("opaque", True),
    "entity_nocull": ("opaque", True),
    "entity_alphatest": ("cut", True),
    "entity_alphatest_one_sided": ("cut", False),
    "entity_alphablend": ("blend", True),
    "entity_emissive": ("opaque glow", True),
    "entity_emissive_alpha": ("cut glow", True),
    "entity_emissive_alpha_one_sided": ("cut glow", False),
}


class Pack:
    """Finds the files that belong with one. A fault in any of them is counted in that one's report."""

    def __init__(self, file: JsonFile, files: Files) -> None:
        self._file, self._files = file, files
        # Far above a file, a folder of such a name may be anything, so there a manifest must confirm it.
        self._root = next(
            (
                folder.parent
                for height, folder in enumerate(files.upward(file.path.parent.resolve()))
                if folder.name.lower() in ("models", "animations")
                and folder.parent != folder.parent.parent
                and (height < 3 or locate(folder.parent, "manifest.json"))
            ),
            None,
        )
        if self._root and self._root not in files.roots:
            files.roots.append(self._root)

    def namesake(self, endings: list[str]) -> Path | None:
        """A file with the same name up to the first dot, beside this one or elsewhere in the pack."""
        path = self._file.path
        names = [path.name.partition(".")[0] + ending for ending in endings]
        beside = next(filter(None, (self._files.find(path.parent, name) for name in names)), None)
        return beside or self._files.search(names)

    def find(self, reference: str) -> Path | None:
        """What a path from the top of the pack means. It may be in another pack, if that is an asset root."""
        path = self._files.find(self._root or self._file.path.parent, reference)
        return path if path and self._files.allows(path) else None

    def open(self, path: Path) -> JsonFile:
        return JsonFile(path, parse_json5(path, self._files.read(path)))

    def mentioning(self, folders: Collection[str], words: Collection[str]) -> Iterator[JsonFile]:
        """The JSON files in some folders of the pack, and of each asset root, that hold one of some words."""
        wanted = [word.lower().encode(errors="replace") for word in words]
        for path in self._listed(folders) if wanted else ():
            found = None
            with dispensable(self._file, "a file of the pack"):
                data = self._files.read(path)
                text = data.replace(b"\0", b"").lower()  # That makes ASCII of a name in UTF-16.
                if any(word in text for word in wanted):
                    found = JsonFile(path, parse_json5(path, data))
            if found is not None:
                yield found

    def _listed(self, folders: Collection[str]) -> Iterator[Path]:
        roots = dict.fromkeys(root.resolve() for root in (self._root, *self._files.roots) if root)
        for top in filter(None, (locate(root, name) for root in roots for name in folders)):
            paths = files_below(top, [".json"], deep=True)
            yield from (path for path in paths if not path.name.startswith(".") and self._files.allows(path))

    def entity(self, geometry: str) -> "Entity | None":
        """The client entity or attachable that uses a geometry: first one of the file's name, then one by default."""
        found = []
        for other in self.mentioning(("entity", "attachables"), [geometry]):
            with dispensable(self._file, "an entity"):
                kind = "minecraft:attachable" if "minecraft:attachable" in other else "minecraft:client_entity"
                description = other.child(kind).child("description")
                used = description.child("geometry").values
                if keys := [key for key, name in used.items() if str(name).lower() == geometry.lower()]:
                    found.append(Entity(description, "default" if "default" in keys else keys[0]))
        stem = self._file.path.name.partition(".")[0].lower()
        found.sort(key=lambda each: (each.file.path.name.partition(".")[0].lower() != stem, each.key != "default"))
        if found[1:]:
            self._file.left_out[f"other entities with this geometry than {shown(found[0].file.path)}"] += len(found) - 1
        return found[0] if found else None


class Entity:
    """One entity's description, for the geometry that it has under `key`. Losses go into its own file's report."""

    def __init__(self, description: Entry, key: str) -> None:
        self.file, self.key = description.document, key
        self._description, self._scripts = description, description.child("scripts")
        self._textures, self._materials = description.child("textures"), description.child("materials")
        names = dict.fromkeys(map(str, description.child("animations").values.values()))
        self.animations = [name for name in names if not name.startswith("controller.")]
        self._controllers = len(names) - len(self.animations)

    def _for_geometry(self, table: Entry) -> str:
        """Render controllers pair a geometry with the rest. Nearly all pair those of the same key."""
        key = next((key for key in (self.key, "default", *table.values) if key in table), None)
        return "" if key is None else str(table.values[key])

    @property
    def texture(self) -> str:
        """A path in the pack, usually without an extension; or nothing."""
        return self._for_geometry(self._textures)

    def material(self) -> tuple[Alpha, bool]:
        """What the texture's alpha means, and whether the backs of faces are drawn."""
        if (name := self._for_geometry(self._materials)) and name not in _MATERIALS:
            self.file.left_out[f"the material {name!r:.60}, for which a cut-out stands in"] += 1
        return _MATERIALS.get(name, ("cut", True))

    def scripts(self) -> list[Script]:
        found = []
        for key, once in (("initialize", -1e9), ("pre_animation", None)):
            lines = self._scripts.values.get(key) or []
            found += read_scripts(self.file, lines if isinstance(lines, list) else [lines], once)
        return found

    def count_losses(self) -> None:
        left_out, values = self.file.left_out, self._description.values

        def listed(written: object) -> list[object]:
            return written if isinstance(written, list) else []

        left_out["animation controllers"] += self._controllers + len(listed(values.get("animation_controllers")))
        left_out["the list of animations that play together"] += bool(self._scripts.values.get("animate"))
        left_out["render controllers, which can hide bones and swap or tint textures"] += sum(
            each != "controller.render.default" for each in listed(values.get("render_controllers"))
        )
        left_out["other textures"] += len(set(map(str, self._textures.values.values())) - {self.texture})
        left_out["the entity's scale"] += any(
            key.lower() in ("scale", "scalex", "scaley", "scalez") and str(value) not in ("1", "1.0")
            for key, value in self._scripts.values.items()
        )
