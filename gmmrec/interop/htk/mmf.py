"""HTK model files (MMFs): text and binary in, text out."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gmmrec.errors import ModelError
from gmmrec.formats.htk.kinds import BASES, USER, Kind
from gmmrec.formats.htk.parameters import MAX_DIMENSION
from gmmrec.formats.htk.strings import STRING, quote, unquote
from gmmrec.gmm.model import DEFUNCT_WEIGHT, FIRST_STATE, MAX_GAUSSIANS, MAX_STATES, Gmm, Hmm, check_transitions
from gmmrec.interop.limits import MAX_MEANS, read_model_file
from gmmrec.runtime.storage.files import PathLike

_FLOOR = "varFloor1"
_BINARY_TAGS = {
    0: "BEGINHMM", 2: "ENDHMM", 3: "NUMMIXES", 4: "NUMSTATES", 5: "STREAMINFO", 6: "VECSIZE", 7: "NULLD", 15: "STATE",
    17: "MIXTURE", 20: "MEAN", 21: "VARIANCE", 24: "GCONST", 27: "TRANSP",
}  # fmt: skip
_SYMBOL = re.compile(rb"\s*+(?:<([^<>\s]{1,40})>|:(.)|(~[a-zA-Z])|(\Z))", re.DOTALL)
_NAME = re.compile(rb"\s*+(" + STRING.replace(r"\S*", r"[^\s<]*").encode() + rb")")
_TEXT_NUMBERS = re.compile(rb"[^<~:]*+")
_END = "the end of the file"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelSet:
    hmms: dict[str, Hmm]  # In the order of the file. A defunct component keeps its place, with weight 0.
    kind: Kind = USER
    variance_floor: np.ndarray | None = None  # (D,)


def read_mmf(*paths: PathLike) -> ModelSet:
    """Read files in turn, as HTK's -H options do: `macros`, then `hmmdefs`. Raises ModelError."""
    parser = _Parser()
    for path in paths:
        parser.read(Path(path))
    hmms = {name: hmm for (macro, name), hmm in parser.macros.items() if macro == "~h"}
    if not hmms or parser.kind is None:
        lacking = "parameter kind, such as <MFCC_0_D_A>" if hmms else "model (~h)"
        raise ModelError(f"{', '.join(map(str, paths))}: found no {lacking}; give the macros and the models together")
    return ModelSet(hmms, parser.kind, parser.macros.get(("~v", _FLOOR)))


def read_prototype(path: PathLike) -> np.ndarray:
    """The transition matrix of an HTK prototype. Raises ModelError."""
    first, *others = (hmm.transitions for hmm in read_mmf(path).hmms.values())
    if not all(np.array_equal(first, other) for other in others):
        raise ModelError(f"{path}: a prototype is one HMM, but this file has several with different transitions")
    return first


def format_mmf(models: ModelSet) -> str:
    """The text that HTK itself would write."""
    size = next(iter(models.hmms.values())).dimension
    lines = ["~o", f"<STREAMINFO> 1 {size}", f"<VECSIZE> {size}<NULLD><{models.kind}><DIAGC>"]
    if models.variance_floor is not None:
        lines += [f"~v {quote(_FLOOR)}", f"<VARIANCE> {size}", _row(models.variance_floor)]
    for name, hmm in models.hmms.items():
        lines += [f"~h {quote(name)}", "<BEGINHMM>", f"<NUMSTATES> {len(hmm.transitions)}"]
        for number, gmm in enumerate(hmm.states, FIRST_STATE):
            lines += [f"<STATE> {number}", *_state_lines(gmm)]
        lines += [f"<TRANSP> {len(hmm.transitions)}", *map(_row, hmm.transitions), "<ENDHMM>"]
    return "\n".join(lines) + "\n"


def _state_lines(gmm: Gmm) -> list[str]:
    lines, gconsts, size = [f"<NUMMIXES> {gmm.size}"] * (gmm.size > 1), gmm.gconsts, gmm.dimension
    for m in np.flatnonzero(gmm.weights):
        lines += [f"<MIXTURE> {m + 1} {gmm.weights[m]:e}"] * (gmm.size > 1)
        lines += [f"<MEAN> {size}", _row(gmm.means[m]), f"<VARIANCE> {size}", _row(gmm.variances[m])]
        lines.append(f"<GCONST> {gconsts[m]:e}")
    return lines


def _row(values: np.ndarray) -> str:
    return " %e" * len(values) % tuple(values.tolist())


class _Parser:
    """`symbol` is the next tag or macro type. The numbers after a tag are binary if the tag was."""

    def __init__(self) -> None:
        self.macros: dict[tuple[str, str], Any] = {}
        self.kind: Kind | None = None
        self._dimension: int | None = None
        self._means = 0
        self._used_states: set[int] = set()  # The identities of the mixtures that some HMM has.
        self._bodies: dict[str, Callable[[], Any]] = {
            "~h": self._hmm,
            "~s": self._state,
            "~m": self._gaussian,
            "~u": lambda: self._vector("<MEAN>"),
            "~v": lambda: self._vector("<VARIANCE>"),
            "~t": self._transitions,
        }

    def read(self, path: Path) -> None:
        self._data, self._at, self._binary, self._stale = read_model_file(path), 0, False, False
        try:
            self._advance()
            while self._symbol != _END:
                self._definition(path.name)
        except ValueError as error:
            line = self._data.count(b"\n", 0, self._at) + 1
            raise ModelError(f"{path}:{f' byte {self._at}' if self._binary else line}: {error}") from None
        if self._stale:
            logger.warning("%s: a <GCONST> does not match its variances; the variances are used", path)

    def _definition(self, file_name: str) -> None:
        macro = self._symbol
        if macro == "~o":
            self._advance()
            self._options()
            return
        if macro == "<BEGINHMM>":  # A lone model takes its file's name.
            macro, name = "~h", file_name
        elif macro in self._bodies:
            name = self._name()
        else:
            raise self._unexpected("a macro such as ~h")
        if (macro, name) in self.macros:
            raise ValueError(f"{macro} {name} is defined twice")
        self.macros[macro, name] = self._bodies[macro]()

    def _options(self) -> None:
        while True:
            if self._symbol == "<STREAMINFO>":
                streams, size = self._numbers(2, more=True)
                if streams != 1:
                    raise ValueError(f"<STREAMINFO> {streams:g}: only models with one stream are supported")
                self._set_dimension(size)
            elif self._symbol == "<VECSIZE>":
                self._set_dimension(*self._numbers(1))
            elif self._symbol == "<HMMSETID>":
                self._name()
                continue
            elif self._symbol[1:-1].split("_")[0] in BASES:
                kind = Kind.parse(self._symbol[1:-1]).without("CK")
                if self.kind not in (None, kind):
                    raise ValueError(f"the kind {kind} differs from {self.kind}, given earlier")
                self.kind = kind
            elif self._symbol not in ("<NULLD>", "<DIAGC>"):
                return
            self._advance()

    def _hmm(self) -> Hmm:
        self._take("<BEGINHMM>")
        self._options()
        self._require("<NUMSTATES>")
        count = self._state_count(self._numbers(1)[0])
        self._advance()
        self._options()
        states: dict[float, Gmm] = {}
        for _ in range(count - 2):
            self._require("<STATE>")
            if (number := self._numbers(1)[0]) in states or number not in range(FIRST_STATE, count):
                raise ValueError(f"<STATE> {number:g} is repeated, or impossible among {count}")
            self._advance()
            states[number] = gmm = self._shared("~s")
            if count > 3 and id(gmm) in self._used_states:
                raise ValueError(f"<STATE> {number:g} shares its ~s macro with another: tied states are not supported")
            self._used_states.add(id(gmm))
            self._count_means(gmm.means.size)
        hmm = Hmm(tuple(states[number] for number in sorted(states)), self._shared("~t"))
        self._take("<ENDHMM>")
        return hmm

    def _state_count(self, count: float) -> int:
        if count not in range(3, MAX_STATES + 3):
            raise ValueError(
                f"{self._symbol} {count:g} is not supported: a class has 1 to {MAX_STATES} emitting states"
            )
        return int(count)

    def _state(self) -> Gmm:
        size = 1
        if self._symbol == "<NUMMIXES>":
            size = self._numbers(1)[0]
            if not (1 <= size <= MAX_GAUSSIANS and size % 1 == 0):
                raise ValueError(f"<NUMMIXES> {size:g}: the limit is {MAX_GAUSSIANS} Gaussians per state")
            self._advance()
        components = {}
        while self._symbol == "<MIXTURE>":
            number, weight = self._numbers(1, reals=1)
            if not (1 <= number <= size and number % 1 == 0) or number in components or not 0 <= weight <= 1.01:
                raise ValueError(f"<MIXTURE> {number:g} {weight:g} is repeated, or impossible among {size:g}")
            self._advance()
            components[int(number)] = weight, *self._shared("~m")
        components = components or {1: (1.0, *self._shared("~m"))}
        shape = int(size), self._dimension or 0
        self._count_means(shape[0] * shape[1])
        weights, means, variances = np.zeros(shape[0]), np.zeros(shape), np.ones(shape)
        for number, component in components.items():
            weights[number - 1], means[number - 1], variances[number - 1] = component
        return Gmm(np.where(weights > DEFUNCT_WEIGHT, weights, 0), means, variances)

    def _gaussian(self) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self._shared("~u"), self._shared("~v")
        if self._symbol == "<GCONST>":
            self._stale |= abs(self._take("<GCONST>", reals=1)[0] - np.log(2 * np.pi * variance).sum()) > 0.1
        return mean, variance

    def _vector(self, tag: str) -> np.ndarray:
        self._require(tag)
        self._set_dimension(self._peek_size())
        values = self._numbers(1, reals=self._dimension or 0)[1:]
        if tag == "<VARIANCE>" and values.min() <= 0:
            raise ValueError("a variance is not positive")
        self._advance()
        return values

    def _transitions(self) -> np.ndarray:
        self._require("<TRANSP>")
        count = self._state_count(self._peek_size())
        transitions = self._numbers(1, reals=count * count)[1:].reshape(count, count)
        transitions[-1] = 0  # Nothing follows the exit state, whatever its row says.
        check_transitions(transitions)
        self._advance()
        return transitions

    def _shared(self, macro: str) -> Any:
        """A part that is spelt out here, or that names a macro."""
        if self._symbol != macro:
            return self._bodies[macro]()
        if (macro, name := self._name()) not in self.macros:
            raise ValueError(f"{macro} {name} is not defined: give the file with the macros first")
        return self.macros[macro, name]

    def _count_means(self, count: int) -> None:
        """Defunct and shared components take memory but no room in the file. Each is counted as built and as used."""
        self._means += count
        if self._means > 2 * MAX_MEANS:
            raise ValueError(f"the models are over the limit of {MAX_MEANS} mean values")

    def _set_dimension(self, size: float) -> None:
        if not (1 <= size <= MAX_DIMENSION and size % 1 == 0) or self._dimension not in (None, size):
            raise ValueError(f"{self._symbol} {size:g}: expected {self._dimension or f'1 to {MAX_DIMENSION}'} values")
        self._dimension = int(size)

    def _advance(self) -> None:
        if not (match := _SYMBOL.match(self._data, self._at)):
            found = self._data[self._at : self._at + 40].strip()[:20].decode(errors="replace")
            raise ValueError(f"expected a tag or macro of an HTK model file, got {found!r}")
        tag, code, macro, _ = match.groups()
        self._at, self._binary = match.end(), code is not None
        if code:
            self._symbol = f"<{_BINARY_TAGS.get(code[0], f'binary tag {code[0]}')}>"
        elif tag:
            self._symbol = f"<{tag.decode(errors='replace').upper()}>"
        else:
            self._symbol = macro.decode().lower() if macro else _END

    def _unexpected(self, wanted: str) -> ValueError:
        if self._symbol == _END:
            return ValueError(f"the file ends where {wanted} should follow")
        return ValueError(
            f"{self._symbol} is not supported here, where {wanted} should follow: "
            "gmmrec reads one-stream models with diagonal covariances"
        )

    def _require(self, tag: str) -> None:
        if self._symbol != tag:
            raise self._unexpected(tag)

    def _take(self, tag: str, integers: int = 0, reals: int = 0) -> np.ndarray:
        self._require(tag)
        values = self._numbers(integers, reals)
        self._advance()
        return values

    def _name(self) -> str:
        if not (match := _NAME.match(self._data, self._at)):
            raise ValueError(f"{self._symbol} has no name")
        self._at = match.end()
        self._advance()
        return unquote(match[1].decode(errors="replace"))

    def _peek_size(self) -> float:
        at = self._at
        size = self._numbers(1, more=True)[0]
        self._at = at
        return size

    def _numbers(self, integers: int, reals: int = 0, more: bool = False) -> Any:
        """The integers and then the reals after the current tag, as one array. `more` lets others follow them."""
        count = integers + reals
        if self._binary:
            middle, end = self._at + 2 * integers, self._at + 2 * integers + 4 * reals
            if end > len(self._data):
                raise ValueError(f"the file ends within {self._symbol}")
            parts = np.frombuffer(self._data[self._at : middle], ">i2"), np.frombuffer(self._data[middle:end], ">f4")
            with np.errstate(invalid="ignore"):
                values = np.concatenate(parts, dtype=np.float64)
        else:
            text = _TEXT_NUMBERS.match(self._data, self._at)[0].rstrip()  # type: ignore[index]
            words, end = text.split(None, count), self._at + len(text)
            if len(words) < count or (len(words) > count and not more):
                raise ValueError(f"{self._symbol} should be followed by {count} numbers")
            values = np.array(words[:count], np.float64)
        if not (np.abs(values) < 1e38).all():
            raise ValueError(f"{self._symbol} has a value that is NaN or infinite")
        self._at = end
        return values
