import json
from pathlib import Path

from gmmrec.corpus.datadir.validation import validate


def test_every_problem_is_listed_at_once(cli, put):
    put({"a.wav": 2, "bad.wav": "not audio"})
    put(
        {
            "d/wav.scp": "a a.wav\nb gone.wav\nc bad.wav\ne touch ran |\n",
            "d/segments": "a1 a 0 1\na2 a 1 2.2\na3 a 1 3\nb1 b 0 1\nc1 c 0 1\ne1 e 0 1\nx1 x 0 1\na4 a 0 1\n",
            "d/utt2spk": "a1 A\na2 A\na3 A\nb1 B\nc1 C\ne1 C\nx1 C\na4 B\nz1 Z\n",
            "d/spk2gender": "A f\nB famale\nC m\nA f\n",
            "d/spk2age": "A 1234\nB 30\n",
        }
    )
    lines = cli("validate", "d", status=1).stdout.split("\n\n")[0].splitlines()
    assert sorted(line.split()[0].removeprefix("d/") for line in lines) == [
        "segments:3:", "segments:7:", "segments:8:", "spk2age", "spk2age:1:", "spk2gender:2:", "spk2gender:4:",
        "utt2spk:9:", "wav.scp:2:", "wav.scp:3:", "wav.scp:4:",
    ]  # fmt: skip
    assert "--allow-commands" in "".join(lines)
    assert not Path("ran").exists()
    assert len(validate("d", audio=False).problems) == 8


def test_more_problems_than_an_error_message_would_show(put):
    put({"d/wav.scp": "".join(f"u{number} {number}.wav\n" for number in range(50))})
    put({f"{number}.wav": b"" for number in range(20)})
    Path("20.wav").symlink_to("gone")
    assert len(validate("d", audio=False).problems) == 30


def test_the_summary(cli, voices):
    found = json.loads(cli("validate", voices / "dev", "--json").stdout)
    assert found["census"] == {
        "utterances": 24, "speakers": 8, "female": 4, "male": 4, "without_gender": 0, "youngest": 12, "median_age": 38,
        "oldest": 75, "age_ranges": {}, "without_age": 0,
    }  # fmt: skip
    assert (round(found["hours"] * 3600), found["rates"], found["problems"]) == (48, {"8000": 24}, [])


def test_two_directories(put):
    for name, age in (("a", 30), ("b", 31)):
        put({f"{name}.wav": age / 100, f"{name}/wav.scp": f"{name} {name}.wav", f"{name}/utt2spk": f"{name} S"})
        put({f"{name}/spk2age": f"S {age}"})
    found = validate(["a", "b"])
    assert (found.problems, found.census.speakers) == ([], 2)
    assert "b shares 1 speaker ids with a, such as S: their labels or corpora differ" in found.warnings[0]
    put({"b/spk2age": "S 30-39"})
    assert "do not train on one and test on the other" in validate(["a", "b"]).warnings[0]


def test_the_example_is_sound():
    found = validate(Path(__file__).parents[3] / "lists" / "example")
    assert (found.census.speakers, found.problems, found.warnings) == (6, [], [])


def test_a_copy_of_a_file_under_another_speaker_is_a_problem(cli, put):
    lists = {"d/wav.scp": "a a.wav\nb b.wav\nc c.wav\nd d.wav\n", "d/utt2spk": "a ann\nb ann\nc cy\nd di\n"}
    put(lists | {"a.wav": 1, "b.wav": 1, "c.wav": 1, "d.wav": 2})
    result = cli("validate", "d", status=1)
    assert "d/wav.scp:2: " in result.stderr
    assert "c.wav is a copy of" in result.stdout
    assert "problems: 1" in result.stdout
