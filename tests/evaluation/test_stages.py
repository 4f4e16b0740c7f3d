import shutil

from gmmrec import read_data
from gmmrec.evaluation.recipe import write_section
from gmmrec.evaluation.stages import Stages


def test_a_stage_is_skipped_only_while_data_and_settings_are_unchanged(voices, tmp_path):
    data = shutil.copytree(voices / "dev", tmp_path / "dev")

    def train(mixtures=1):
        path = Stages(tmp_path / "work").train(read_data([data]), "gender", mixtures=mixtures, mmi=0).path
        return path, path.stat().st_mtime_ns

    seen = [train()]
    assert train() == seen[0]
    seen.append(train(mixtures=2))
    (data / "spk2gender").write_text((data / "spk2gender").read_text().replace("dev000 f", "dev000 m"))
    seen.append(train())
    shutil.copy(data / "audio/dev001-1.wav", data / "audio/dev000-1.wav")
    seen.append(train())
    assert len({path for path, _ in seen}) == 4


def test_a_section_is_replaced_in_place(tmp_path):
    for title, body in (("A", "1"), ("A b", "2"), ("A", r"3 \1")):
        write_section(tmp_path / "R.md", title, body)
    assert (tmp_path / "R.md").read_text() == "# Results\n\n## A\n\n3 \\1\n\n## A b\n\n2\n"
