from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest

from gmmrec import FrontEnd, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.runtime.settings import override
from gmmrec.runtime.storage.archive import read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree


@dataclass(frozen=True)
class Settings:
    size: int | None = None
    name: str = "a"
    unit: Literal["sine", "sigmoid"] = "sine"
    weights: tuple[float, ...] = (0.6, 0.4)
    front_end: Extractor = field(default_factory=FrontEnd)


def test_a_record_comes_back_from_its_file(tmp_path):
    settings = Settings(3, "é", front_end=FrontEnd("FBANK", high_hz=3400))
    write_archive(tmp_path / "a", {"settings": to_tree(settings), "array": np.eye(3, dtype=np.float32).T})
    tree = read_archive(tmp_path / "a")
    assert from_tree(Settings, tree["settings"]) == settings
    assert tree["array"].dtype == np.float32
    assert np.array_equal(tree["array"], np.eye(3))


def test_a_file_cannot_name_a_class_of_its_own():
    with pytest.raises(UsageError, match="unknown extractor"):
        from_tree(Settings, {"front_end": {"type": "os:system"}})


def test_settings_are_reached_by_plain_names_and_read_from_text():
    changes = {"size": "12", "name": "007", "weights": "1,0.5", "use_power": "T", "low_hz": "300", "kind": "fbank"}
    front_end = FrontEnd("FBANK", use_power=True, low_hz=300)
    assert override(Settings(), changes) == Settings(12, "007", "sine", (1.0, 0.5), front_end)
    assert override(Settings(), {"front_end": front_end, "channels": 20}).front_end.low_hz == 300


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"colour": 1}, "unknown setting colour: this system has size"),
        ({"size": "many"}, "size: expected int, got 'many'"),
        ({"size": 2.5}, "expected int"),
        ({"size": "true"}, "expected int"),
        ({"unit": "tanh"}, "expected sine or sigmoid"),
        ({"preemphasis": "nan"}, "must lie between"),
    ],
)
def test_wrong_settings_are_named(changes, message):
    with pytest.raises(UsageError, match=message):
        override(Settings(), changes)
