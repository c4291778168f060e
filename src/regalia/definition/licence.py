"""The table `licence`. Its values are VRM 1.0's."""

from collections.abc import Sequence
from dataclasses import dataclass

from regalia.definition.kinds import Choice, Flag, Many, Text, value

#: Each runs from the narrowest to the widest.
WEARERS = ("onlyAuthor", "onlySeparatelyLicensedPerson", "everyone")
COMMERCE = ("personalNonProfit", "personalProfit", "corporation")
CHANGES = ("prohibited", "allowModification", "allowModificationRedistribution")
CREDIT = ("required", "unnecessary")


@dataclass(frozen=True, kw_only=True)
class Licence:
    """The terms of the whole character. What is not given is as the base has it, or else is not allowed."""

    title: str | None = value(Text(), "The character's name.", None)
    authors: Sequence[str] = value(Many(Text()), "Who made it, besides those whom its files name.", ())
    worn_by: str | None = value(Choice(WEARERS), "Who may use it as an avatar.", None)
    commercial_use: str | None = value(Choice(COMMERCE), "Who may earn by it.", None)
    changes: str | None = value(Choice(CHANGES), "Whether it may be changed, and then shared.", None)
    redistribution: bool | None = value(Flag(), "Whether it may be shared as it is.", None)
    credit: str | None = value(Choice(CREDIT), "Whether its users must name the authors.", None)
    violent_use: bool | None = value(Flag(), "Whether it may be shown in excessive violence.", None)
    sexual_use: bool | None = value(Flag(), "Whether it may be shown in excessively sexual ways.", None)
    political_use: bool | None = value(Flag(), "Whether it may serve politics or religion.", None)
    hateful_use: bool | None = value(Flag(), "Whether it may serve antisocial ends or hate.", None)
    more_terms: str | None = value(Text(), "The address of further terms.", None)
