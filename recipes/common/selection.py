"""Parts of a corpus, for experiments."""

from collections.abc import Callable, Sequence

from gmmrec.audio.noise import AddedNoise, seeded
from gmmrec.corpus.targets import read_labels
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import raise_problems


def labelled(utterances: Sequence[Utterance], key: str, wanted: Callable[[str], bool]) -> list[Utterance]:
    """The utterances whose label's text is wanted. A missing label, or a ValueError from `wanted`, is a DataError."""
    problems: list[str] = []
    verdicts = read_labels(utterances, key, wanted, problems)
    raise_problems(problems)
    return [utterance for utterance, verdict in zip(utterances, verdicts, strict=True) if verdict]


def disturb(utterances: Sequence[Utterance], share: float, snr_db: float) -> list[Utterance]:
    """All the utterances, a seeded share of them with white noise added."""
    noise = AddedNoise(snr_db)
    return [u._replace(effect=noise) if seeded("disturb", u.id).random() < share else u for u in utterances]
