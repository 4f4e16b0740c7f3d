"""Strings as HTK's text files hold them."""

import re

# In either kind of quotes, or up to the next white space. A backslash escapes a character or three octal digits.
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
