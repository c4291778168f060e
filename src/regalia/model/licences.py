"""What licence terms permit. A term that is missing or not understood permits the least."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from regalia.definition.licence import CHANGES, COMMERCE, CREDIT, WEARERS, Licence
from regalia.model.scene import Model

#: As `Model.licence` holds them: in the words of the file that they came from.
Terms: TypeAlias = Mapping[str, str]

PROHIBITED, ALLOWED = YES_OR_NO = ("prohibited", "allowed")
#: The values of each term that permits something, narrowest first.
SCALES: Mapping[str, tuple[str, ...]] = {
    "may be worn by": WEARERS,
    "commercial use": COMMERCE,
    "changes": CHANGES,
    "credit": CREDIT,
    **dict.fromkeys(("redistribution", "violent use", "sexual use", "political use", "hateful use"), YES_OR_NO),
}
#: VRM 0.x's values, by their places on those scales. Its commercial use does not say that companies are included.
_OLD_VALUES = {"ExplicitlyLicensedPerson": 1, "Everyone": 2, "Allow": 1}
#: What 0.x's named licences permit at most. VRM 1.0 cannot say "share alike", so such a work's changes stay private.
_BY = {"redistribution": 1, "changes": 2, "credit": 0}
_NAMED = {
    "CC0": _BY | {"credit": 1},
    "CC_BY": _BY,
    "CC_BY_NC": _BY | {"commercial use": 0},
    "CC_BY_SA": _BY | {"changes": 1},
    "CC_BY_NC_SA": _BY | {"changes": 1, "commercial use": 0},
    "CC_BY_ND": _BY | {"changes": 0},
    "CC_BY_NC_ND": _BY | {"changes": 0, "commercial use": 0},
}


def _rank(terms: Terms, term: str) -> int:
    scale, named = SCALES[term], _NAMED.get(terms.get("licence", ""), {})
    if term not in terms:
        return named.get(term, 0)
    stated = scale.index(terms[term]) if terms[term] in scale else _OLD_VALUES.get(terms[term], 0)
    return min(stated, named.get(term, stated), len(scale) - 1)


def permitted(*licences: Terms) -> dict[str, str]:
    """For each term of `SCALES`, the most that all of some licences permit."""
    return {term: scale[min(_rank(terms, term) for terms in licences)] for term, scale in SCALES.items()}


def narrowed_by(wanted: Terms, other: Terms) -> list[str]:
    """The terms in which another licence permits less."""
    return [term for term in SCALES if _rank(other, term) < _rank(wanted, term)]


def with_terms_of(model: Model, parts: Iterable[Model]) -> Model:
    """The model, with a record of the licences of others that it has taken something from."""
    known = list(model.part_licences)
    for terms in (terms for part in parts for terms in (part.licence, *part.part_licences)):
        if terms and terms != model.licence and terms not in known:
            known.append(terms)
    return model if len(known) == len(model.part_licences) else dataclasses.replace(model, part_licences=tuple(known))


def restated(model: Model, table: Licence) -> tuple[Model, list[str]]:
    """The model under a definition's licence, as far as its own permits; and the terms in which that permits less."""
    given = {
        "may be worn by" if key == "worn_by" else key.replace("_", " "): YES_OR_NO[item] if type(item) is bool else item
        for key, item in vars(table).items()
        if item is not None and key != "authors"
    }
    if table.authors:  # The base's own are still named, among the licences of the parts.
        given["authors"] = ", ".join(table.authors)
    terms = {**model.licence, **given}
    if not model.licence:
        return dataclasses.replace(model, licence=terms), []
    most = permitted(model.licence)
    refused = narrowed_by({term: given[term] for term in given.keys() & SCALES}, model.licence)
    terms |= {term: most[term] for term in refused}
    return with_terms_of(dataclasses.replace(model, licence=terms), [model]), refused
