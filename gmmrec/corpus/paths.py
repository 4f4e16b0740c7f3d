"""Finding the files that lists and sheets name."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from gmmrec.audio.decoders.opening import HEADERLESS_SUFFIXES

AUDIO_SUFFIXES = {
    ".3ga", ".3gp", ".aac", ".aif", ".aifc", ".aiff", ".amr", ".au", ".awb", ".caf", ".flac", ".htk", ".m4a", ".m4b",
    ".mka", ".mkv", ".mov", ".mp3", ".mp4", ".nist", ".oga", ".ogg", ".opus", ".rf64", ".shn", ".snd", ".sph", ".w64",
    ".wav", ".wave", ".weba", ".webm", ".wma", ".wv1", *HEADERLESS_SUFFIXES,
}  # fmt: skip
_DEEPEST = 100
_HITS_BEFORE_SCAN = 8


def folded(name: str) -> str:
    """A name without what file systems disagree on: letter case, and how an accent is encoded."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def all_files(folder: Path) -> Iterator[Path]:
    """The files in a folder and below it, through links. Hidden ones, such as macOS's ._ twins, are left out."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def audio_files(folder: Path) -> list[Path]:
    return sorted(path for path in all_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES)


class PathFinder:
    """Looks for a path from `root`: as it is written, and failing that in any case or with a suffix.

    It works on strings, and looks at each folder once, since a list may have a million lines.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folders: dict[str, list[str]] = {}
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._hits: dict[str, int] = {}
        self._scanned, self._files = "", set[str]()

    def find(self, text: str) -> str | None:
        """Raises ValueError if several files fit equally well."""
        cut = text.rfind("/") + 1
        folders, name = self._find_folders(text[:cut]), text[cut:]
        for folder in folders:
            if (folder == self._scanned and name in self._files) or self._exists(folder, name):
                return folder + name
        for folder in folders:
            if len(names := self._listing(folder).get(folded(name), ())) > 1:
                raise ValueError(f"{text} could be {' or '.join(names)}; give the exact name")
            if names and os.access(folder + names[0], os.F_OK):  # A link may lead nowhere.
                return folder + names[0]
        plain = text.strip("\"'").replace("\\", "/")  # As Windows copies a path.
        return self.find(plain) if plain and plain != text else None

    def anchor(self, text: str) -> str:
        """Where the path leads, even if nothing is there. Left relative, it could open another corpus's file."""
        return os.path.join(self.root, os.path.expanduser(text))  # noqa: PTH111, PTH118

    def _exists(self, folder: str, name: str) -> bool:
        """A folder that is much asked for is scanned, once: that costs less than a system call for each file."""
        if not os.access(folder + name, os.F_OK):
            return False
        hits = self._hits[folder] = self._hits.get(folder, 0) + 1
        if hits == _HITS_BEFORE_SCAN and os.access(folder, os.R_OK):
            self._scanned, self._files = folder, {entry.name for entry in os.scandir(folder) if entry.is_file()}
        return True

    def _find_folders(self, text: str) -> list[str]:
        """The folders that `text` may mean, each ending in a separator."""
        if text not in self._folders:
            found = list(filter(os.path.isdir, [self.anchor(text)]))
            parent, slash, name = text[:-1].rpartition("/")
            if not found and text.strip("/") and text.count("/") < _DEEPEST:
                homes = self._find_folders(parent + slash)
                loose = (f"{home}{match}/" for home in homes for match in self._listing(home).get(folded(name), ()))
                found = list(filter(os.path.isdir, loose))
            self._folders[text] = found
        return self._folders[text]

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else ():  # noqa: PTH208
                listing.setdefault(key := folded(name), []).append(name)
                if key[(dot := key.rfind(".")) :] in AUDIO_SUFFIXES:
                    listing.setdefault(key[:dot], []).append(name)
        return self._listings[folder]
