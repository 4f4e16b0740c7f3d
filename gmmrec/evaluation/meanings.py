"""Classes in words, for readers who do not know that SF is a woman of 65 or more."""

from gmmrec.corpus.task import Group

GENDER_NAMES = {"f": "female", "m": "male"}


def meaning(group: Group) -> str:
    """Its conditions, but for those that only repeat its name."""
    ages = group.ages and "-".join(f"{end:g}" for end in dict.fromkeys(group.ages))
    parts = [GENDER_NAMES[group.gender]] if group.gender else []
    parts += [f"aged {ages}"] if ages and ages != group.name else []
    parts += [f"{key} {' or '.join(values)}" for key, values in group.values.items() if values != (group.name,)]
    return ", ".join(part for part in parts if part != group.name)
