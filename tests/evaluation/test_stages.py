import shutil

from gmmrec import read_data
from gmmrec.evaluation.stages import Stages
from recipes.common.recipe import write_section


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


def test_a_changed_vowel_list_retrains_only_the_system_that_reads_it(voices, tmp_path):
    data, stages = shutil.copytree(voices / "dev", tmp_path / "dev"), Stages(tmp_path / "work")

    def keys(vowels):
        (data / "utt2vowel").write_text("".join(f"{u.id} {vowels[int(u.id[-1])]}\n" for u in read_data([data])))
        return (
            stages.train(read_data([data]), "gender", "vowel-elm", hidden=10).key,
            stages.train(read_data([data]), "gender", mixtures=1, mmi=0).key,
        )

    before, after = keys("-aai"), keys("-aii")
    assert before[0] != after[0]
    assert before[1] == after[1]


def test_damaged_stages_are_made_again(voices, tmp_path):
    def train():
        return Stages(tmp_path).train(read_data([voices / "dev"]), "gender", mixtures=1, mmi=0).path

    whole = train().read_bytes()
    for suffix in ("gmmrec", "json"):
        next(tmp_path.glob(f"*.{suffix}")).write_text("{")
        assert train().read_bytes() == whole


def test_unlabelled_speakers_are_left_out_with_one_true_warning(voices, tmp_path, caplog):
    data = shutil.copytree(voices / "dev", tmp_path / "dev")
    (data / "spk2gender").write_text((data / "spk2gender").read_text().partition("\n")[2])
    (data / "unlabelled").write_text("dev000 gender\n")
    Stages(tmp_path / "work").train(read_data([data]), "gender", mixtures=1, mmi=0)
    assert [text for text in caplog.messages if "left out" in text] == [
        "3 of 24 utterances have no gender and are left out"
    ]
