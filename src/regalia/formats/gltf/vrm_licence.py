"""VRM's `meta` to licence terms, and back."""

from collections.abc import Mapping
from typing import Any

from regalia.errors import warn
from regalia.formats.gltf.builder import pruned
from regalia.formats.json_text import Entry
from regalia.model import Model, licences

#: The one licence that VRM 1.0 allows. The other keys of `meta` are its settings.
_PUBLIC_LICENCE = "https://vrm.dev/licenses/1.0/"
#: For each licence term: its name in Regalia, its key in 1.0, its default in 1.0, and its key in 0.x.
_TERMS = (
    ("title", "name", None, "title"),
    ("version", "version", None, "version"),
    ("authors", "authors", None, "author"),
    ("copyright", "copyrightInformation", None, ""),
    ("contact", "contactInformation", None, "contactInformation"),
    ("references", "references", None, "reference"),
    ("licence", "licenseUrl", None, "licenseName"),
    ("more terms", "otherLicenseUrl", None, "otherLicenseUrl"),
    ("more permissions", "", None, "otherPermissionUrl"),
    ("third parties", "thirdPartyLicenses", None, ""),
    ("may be worn by", "avatarPermission", "onlyAuthor", "allowedUserName"),
    ("commercial use", "commercialUsage", "personalNonProfit", "commercialUssageName"),
    ("changes", "modification", "prohibited", ""),
    ("redistribution", "allowRedistribution", False, ""),
    ("credit", "creditNotation", "required", ""),
    ("violent use", "allowExcessivelyViolentUsage", False, "violentUssageName"),
    ("sexual use", "allowExcessivelySexualUsage", False, "sexualUssageName"),
    ("political use", "allowPoliticalOrReligiousUsage", False, ""),
    ("hateful use", "allowAntisocialOrHateUsage", False, ""),
)
#: What a notice of a licence cites, after the work's title.
_CITED = ("authors", "copyright", "licence", "more terms", "more permissions", "third parties")


def read_terms(meta: Entry, is_old: bool) -> dict[str, str]:
    terms = {}
    for term, new, default, old in _TERMS:
        key = old if is_old else new
        value = meta.values.get(key, None if is_old else default) if key else None
        if isinstance(value, bool):
            terms[term] = licences.YES_OR_NO[value]
        elif value:
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            terms[term] = text.encode(errors="replace").decode()
    # A VRM that says nothing is still under VRM's own terms, unlike a file of another format.
    return terms or {"may be worn by": "OnlyAuthor"}


def meta_of(model: Model) -> dict[str, Any]:
    """VRM 1.0's `meta`. It permits nothing that the model's licence, or that of any of its parts, does not."""
    own, parts = model.licence, model.part_licences
    if not own:
        warn(
            f"{model.name!r} states no licence, so the VRM lets only its author use it. "
            "Give the definition a `licence` table."
        )
    narrower = [(part, terms) for part in parts if (terms := licences.narrowed_by(own, part))]
    for part, terms in narrower:
        warn(f"the licence of {model.name!r} is narrowed to that of {_title(part)!r} in: {', '.join(terms)}.")

    texts = {**own, "licence": _PUBLIC_LICENCE, "title": own.get("title") or model.name or "character"}
    texts["copyright"] = own.get("copyright") or ("" if model.copyright == own.get("authors") else model.copyright)
    # Terms at an address may grant more than a part does, so they are then only cited.
    addresses = list(dict.fromkeys(filter(None, (own.get("more terms"), own.get("more permissions")))))
    texts["more terms"] = addresses[0] if addresses and not narrower else ""
    is_whole = own.get("licence", _PUBLIC_LICENCE) == _PUBLIC_LICENCE and set(addresses) <= {texts["more terms"]}
    notices = [own.get("third parties") if is_whole else _notice(own), *map(_notice, parts)]
    texts["third parties"] = "\n".join(dict.fromkeys(filter(None, notices)))
    texts |= licences.permitted(own, *parts)

    meta: dict[str, Any] = {key: texts.get(term) for term, key, _, _ in _TERMS if key}
    meta |= {key: texts[term] == licences.ALLOWED for term, key, default, _ in _TERMS if default is False}
    authors = [own.get("authors") or model.copyright or "unknown", *(part.get("authors", "") for part in parts)]
    lists = model.avatar.listed if model.avatar else {}
    meta["authors"] = list(dict.fromkeys(name for text in authors if text for name in lists.get(text, [text])))
    meta["references"] = meta["references"] and lists.get(meta["references"], [meta["references"]])
    return pruned(**meta)


def listed_terms(meta: Entry) -> dict[str, list[str]]:
    """For `Avatar.listed`."""
    lists = [meta.values.get(key) for key in ("authors", "references")]
    return {", ".join(map(str, items)): list(map(str, items)) for items in lists if isinstance(items, list)}


def _title(terms: Mapping[str, str]) -> str:
    return terms.get("title", "a part")


def _notice(terms: Mapping[str, str]) -> str:
    """A line that credits a work, and says what it came under."""
    cited = [f"{term}: {terms[term]}" for term in _CITED if term in terms]
    return f"Made from {terms.get('title', 'an untitled work')} ({'; '.join(cited)})." if cited else ""
