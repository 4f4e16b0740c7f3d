"""Names as HTK's text files hold them."""

import re
import unicodedata
from collections.abc import Sequence

# In either kind of quotes, or up to the next white space. A backslash escapes a character, or starts three octal digits.
STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[^\s"']\S*)"""


def unquote(word: str) -> str:
    word = word[1:-1] if word[0] in "\"'" else word
    if "\\" not in word:
        return word
    data = re.sub(rb"\\([0-3][0-7]{2})|\\(.)", lambda match: match[2] or bytes([int(match[1], 8)]), word.encode())
    return data.decode(errors="replace")


def quote(name: str) -> str:
    data = re.sub(rb'["\\]', rb"\\\g<0>", name.encode(errors="surrogateescape"))
    return '"' + re.sub(rb"[^ -~]", lambda match: b"\\%03o" % match[0][0], data).decode() + '"'


def legal_names(labels: Sequence[str]) -> list[str]:
    """A distinct name for each class that HTK's tools and any file system accept: 9-15 becomes c9_15.

    HTK reads a leading digit as a time, and - or + as a phone's context.
    """
    names: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        stem = re.sub(r"\W", "_", plain)[:64]
        name = stem if stem[:1].isalpha() else f"c{stem}"
        while name.lower() in names:
            name += f"_{len(names) + 1}"
        names[name.lower()] = name
    return list(names.values())
