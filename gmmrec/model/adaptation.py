"""What an adapted model records of each adaptation."""

from dataclasses import dataclass
from typing import Any

from gmmrec.formats.tables import plain_table
from gmmrec.model.hashes import AudioHashes, SpeakerHashes
from gmmrec.runtime.storage.records import to_tree

_TITLES = {
    "age_mae": "age error (years)",
    "interval_coverage": "ages inside the 90 % interval",
    "gender_accuracy": "gender accuracy",
    "accuracy": "accuracy",
}


@dataclass(frozen=True)
class Comparison:
    """A figure per held-out speaker: of the parent, of its adaptation to the other speakers, and without the audio."""

    before: float
    after: float
    baseline: float | None = None


@dataclass(frozen=True)
class Adaptation:
    parent: str  # The name of its file, or of a bundled model.
    parent_sha256: str  # Of that file.
    data: tuple[str, ...]
    utterances: int
    speakers: SpeakerHashes
    audio: AudioHashes
    penalties: dict[str, float]  # For each part that moved, ages or classes: the ridge, or the MAP relevance.
    figures: dict[str, Comparison]  # Named as in `evaluate`. If nothing moved, `after` is what was tried.

    @property
    def changed(self) -> bool:
        """If not, the model answers exactly as its parent does."""
        return bool(self.penalties)

    def as_json(self) -> dict[str, Any]:
        return {
            "parent": self.parent,
            "parent_sha256": self.parent_sha256,
            "data": list(self.data),
            "speakers": len(self.speakers.hashes),
            "utterances": self.utterances,
            "changed": self.changed,
            "penalties": self.penalties,
            "figures": to_tree(self.figures),
        }

    def __str__(self) -> str:
        def shown(name: str, value: float | None) -> str:
            return "" if value is None else f"{value:.1f}" if name == "age_mae" else f"{100 * value:.1f} %"

        header = [f"{len(self.speakers.hashes)} held-out speakers", "before", "after", "baseline"]
        rows = (
            [_TITLES.get(name, name), *(shown(name, value) for value in vars(figure).values())]
            for name, figure in self.figures.items()
        )
        verdict = (
            f"Adapted the {' and the '.join(self.penalties)}."
            if self.changed
            else "Adapting gains nothing beyond chance, so the model keeps its old answers."
        )
        return f"{plain_table(header, rows)}\n\n{verdict}"
