"""Making sure of what Godot's importer will build, so that a scene can refer to its skeleton and its bones."""

import dataclasses
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from regalia.formats.gltf.builder import Builder
from regalia.formats.gltf.writer import encode_glb
from regalia.model import Model, Node, edit
from regalia.model.skeleton import common_ancestor
from regalia.model.spring_bones import colliders_of
from regalia.model.spring_chains import chains_of

#: The nodes that the importer makes.
SKELETON, PLAYER = "Skeleton3D", "AnimationPlayer"
#: What Godot replaces with `_` in the name of a node, of a bone and of a clip.
_NOT_IN_NODE, _NOT_IN_BONE = re.compile(r'[\x00-\x1f.:@/"%]'), re.compile(r"[\x00-\x1f:/]")
_NOT_IN_CLIP = re.compile(r'[\x00-\x1f.:@/"%,\[]')


class Layout(NamedTuple):
    """A model as it is written for Godot."""

    model: Model
    #: The nodes that are bones of its one `Skeleton3D`; none if nothing swings.
    bones: frozenset[int]
    #: The node that the skeleton is a child of, which no clip moves.
    holder: int

    @property
    def path(self) -> str:
        """From the scene's root to the skeleton."""
        nodes = [*reversed(self.model.ancestors(self.holder)), self.holder]
        return "/".join([*(self.model.nodes[node].name for node in nodes), SKELETON])

    def encoded(self) -> bytes:
        """As `.glb`. Only the joints of a skin become bones, so one skin, which no mesh uses, lists them all."""

        def add_skin(builder: Builder, model: Model, nodes: object) -> dict[str, Any]:
            if self.bones:
                builder.add_equal("skins", {"joints": sorted(self.bones)})
            return {}

        return encode_glb(self.model, extend=add_skin)


def laid_out(model: Model) -> Layout:
    """Bones are all joints, all that swings or carries a collider, and whatever lies between or moves those."""
    if not model.spring_bones:
        return Layout(_renamed(model, model.joints), frozenset(), -1)
    keyed = {track.node for clip in model.clips for track in clip.tracks if track.path != "weights"}
    wanted = {node for chain in chains_of(model) for node in (chain.end, *(bone.node for bone in chain.bones))}
    wanted |= model.joints
    wanted |= {
        each.node for each in colliders_of(model.spring_bones) if keyed & {each.node, *model.ancestors(each.node)}
    }
    holder = common_ancestor(model, wanted)
    for node in [holder, *model.ancestors(holder)] if holder >= 0 else []:
        if node in keyed:
            holder = model.nodes[node].parent
    if holder < 0:
        return laid_out(edit.under(model, Node("Rig")))
    above = {holder, *model.ancestors(holder)}
    bones = frozenset(each for node in wanted for each in (node, *model.ancestors(node))) - above
    return Layout(_renamed(model, bones), bones, holder)


def node_name(name: str) -> str:
    return _NOT_IN_NODE.sub("_", name)


def distinct(names: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """The names, with a number after each that Godot could not tell from an earlier one."""
    seen, counts, result = set(taken), Counter[str](), []
    for name in names:
        choice = name
        while node_name(choice) in seen:
            counts[name] += 1
            choice = f"{name}_{counts[name] + 1}"
        seen.add(node_name(choice))
        result.append(choice)
    return result


def _renamed(model: Model, bones: Collection[int]) -> Model:
    """With names that the importer leaves as they are."""
    legal = [
        (_NOT_IN_BONE if index in bones else _NOT_IN_NODE).sub("_", node.name) or "Node"
        for index, node in enumerate(model.nodes)
    ]
    names = distinct(legal, (SKELETON, PLAYER))
    clip_names = distinct(_NOT_IN_CLIP.sub("_", clip.name) or "Animation" for clip in model.clips)
    return dataclasses.replace(
        model,
        nodes=tuple(dataclasses.replace(node, name=name) for node, name in zip(model.nodes, names, strict=True)),
        clips=tuple(dataclasses.replace(clip, name=name) for clip, name in zip(model.clips, clip_names, strict=True)),
    )
