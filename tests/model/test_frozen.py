"""Model files as a release wrote them. If one of these fails, fix the code: the files never change."""

from pathlib import Path

import numpy as np
import pytest

import gmmrec
from gmmrec.model.model import FORMAT_VERSION
from gmmrec.runtime.storage.archive import read_archive, write_archive
from gmmrec.systems.names import SYSTEMS

FROZEN = sorted((Path(__file__).parents[1] / "data" / "frozen").glob("*.gmmrec"))


def test_every_system_has_a_model_of_the_current_format_that_opens():
    assert {gmmrec.load(path).recogniser.tag for path in FROZEN if path.stem.endswith(f"-v{FORMAT_VERSION}")} == {
        *SYSTEMS
    }


@pytest.mark.parametrize("name", [path.stem for path in FROZEN if not path.name.startswith("encoder")])
def test_a_frozen_model_gives_its_answers(check_frozen, name):
    check_frozen(name, tolerance=0.005)


@pytest.mark.parametrize("place", ["classes.gains", "classes.mixing", "ages.leanings", "ages.limits"])
def test_a_back_end_whose_parts_do_not_fit_is_refused(tmp_path, place):
    tree, (head, field) = read_archive(FROZEN[0].with_name("ubm-v1.gmmrec")), place.split(".")
    tree["model"]["recogniser"]["backend"][head][field] = np.zeros(7)
    write_archive(tmp_path / "m", tree)
    with pytest.raises(gmmrec.ModelError, match="do not fit together"):
        gmmrec.load(tmp_path / "m")
