"""The names that meshes go by. Optimisers such as gltfpack move each mesh to a nameless child of its node."""

import glob
import re
from collections.abc import Mapping, Sequence

from regalia.model.names import matches
from regalia.model.scene import Node


def mesh_names(nodes: Sequence[Node]) -> dict[int, str]:
    """For each node with a mesh: its own name, or else its mesh's, or else its nearest named ancestor's."""
    inherited = [""] * (len(nodes) + 1)
    for index, node in enumerate(nodes):
        inherited[index] = node.name or inherited[node.parent]
    return {
        index: node.name or node.geometry.name or inherited[index] for index, node in enumerate(nodes) if node.geometry
    }


def matching_meshes(nodes: Sequence[Node], pattern: str) -> list[int]:
    """The meshes that go by a name or a pattern. `name#2` is the second of that name."""
    names = mesh_names(nodes)
    found = [index for index, name in names.items() if matches(name, pattern)]
    if not found and (numbered := re.fullmatch(r"(.*)#([1-9][0-9]{0,6})", pattern)):
        namesakes = [index for index, name in names.items() if name == numbered[1]]
        return namesakes[int(numbered[2]) - 1 : int(numbered[2])]
    return found


def meshes_named(nodes: Sequence[Node], parts: Mapping[str, Sequence[int]], pattern: str) -> list[int]:
    """The meshes whose nodes fit a pattern; or else those of the parts that do; or else those that go by it."""
    found = [index for index, node in enumerate(nodes) if node.geometry and matches(node.name, pattern)]
    found = found or [i for name, own in parts.items() if matches(name, pattern) for i in own if nodes[i].geometry]
    return list(dict.fromkeys(found or matching_meshes(nodes, pattern)))


def mesh_reference(nodes: Sequence[Node], mesh: int) -> str:
    """What a definition writes to mean this mesh alone."""
    names = mesh_names(nodes)
    namesakes = [index for index, name in names.items() if name == names[mesh]]
    is_alone = names[mesh] and namesakes == [mesh]
    return glob.escape(names[mesh]) if is_alone else f"{names[mesh]}#{namesakes.index(mesh) + 1}"
