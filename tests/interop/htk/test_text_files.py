"""Model files, label files and configs."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import DataError, FrontEnd, ModelError
from gmmrec.formats.htk.kinds import Kind
from gmmrec.formats.htk.mlf import LabelIndex, Mark, Transcription, format_mlf, read_mlf
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.interop.htk.config import format_config, parameter_file_configs, read_config, read_storage
from gmmrec.interop.htk.mmf import ModelSet, format_mmf, read_mmf
from gmmrec.interop.htk.names import file_stems, legal_names

NAMES = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("text") / "file"


def assert_same_models(found, expected, rtol):
    assert (found.kind, list(found.hmms)) == (expected.kind, list(expected.hmms))
    for ours, theirs in zip(found.hmms.values(), expected.hmms.values(), strict=True):
        np.testing.assert_allclose(ours.transitions, theirs.transitions, rtol=rtol)
        for mine, gmm in zip(ours.states, theirs.states, strict=True):
            for part in ("weights", "means", "variances"):
                np.testing.assert_allclose(getattr(mine, part), getattr(gmm, part), rtol=rtol)


def assert_written_back(path):
    """Line for line, but for the last digit of what HTK works out in float32."""
    ours, theirs = format_mmf(read_mmf(path)).splitlines(), path.read_text().splitlines()
    for mine, line in zip(ours, theirs, strict=True):
        if line.startswith("<GCONST>"):
            np.testing.assert_allclose(np.array(mine.split()[1:], float), np.array(line.split()[1:], float), rtol=1e-5)
        elif "varfloor" not in line.lower():
            assert mine.upper() == line.upper(), path


def test_synthetic_models_are_written_back_as_htk_wrote_them(synthetic):
    for name in ("1_em1", "2_mu2", "5_em5", "states/chain_1_em", "states/ergodic_4_em"):
        assert_written_back(synthetic / f"{name}.mmf")


def test_every_reference_model_is_written_back_as_htk_wrote_it(reference):
    made_by_hand = ("0_flat.mmf", "high_floor_in.mmf", "final20.bin.mmf")
    paths = sorted(reference.rglob("*.mmf"))
    assert len(paths) > 30
    for path in paths:
        assert set(read_mmf(path).hmms) == {"female", "male"}
        if not path.name.endswith(made_by_hand):
            assert_written_back(path)


def test_binary_models_equal_their_text(reference):
    models = reference / "htk/models"
    assert_same_models(read_mmf(models / "final20.bin.mmf"), read_mmf(models / "final20.mmf"), 1e-6)


def test_a_model_set_in_several_files(reference):
    models = reference / "htk/models"
    found = read_mmf(*(models / "hcompv" / name for name in ("vFloors", "female", "male")))
    assert_same_models(found, read_mmf(models / "00_flat.mmf"), 0)
    np.testing.assert_allclose(
        found.variance_floor, read_mmf(models / "hcompv/global").hmms["global"].gmm.variances[0] / 100, rtol=1e-5
    )
    assert (read_mmf(models / "proto").hmms["proto"].gmm.variances == 1).all()


def test_shared_parts(scratch):
    scratch.write_text(
        '~o <VecSize> 2 <USER> ~v "v" <Variance> 2 4 9 ~t t <TransP> 3 0 1 0 0 .75 .25 0 0 0\n'
        '~s "s" <NumMixes> 3 <Mixture> 3 1.0 <Mean> 2 1 2 ~v "v"\n'
        '~h a <BeginHMM> <NumStates> 3 <State> 2 ~s "s" ~t "t" <EndHMM>'
    )
    hmm = read_mmf(scratch).hmms["a"]
    assert (hmm.exits[0], hmm.gmm.weights.tolist(), hmm.gmm.variances[2].tolist()) == (0.25, [0, 0, 1], [4, 9])


@pytest.mark.parametrize(
    ("second", "rows", "named"),
    [
        ("~s s", "0 1 0 0  0 .5 .5 0  0 0 .5 .5", "tied states are not supported"),
        ("<Mean> 1 0 <Variance> 1 1", "0 1 0 0  0 .5 .3 .2  0 0 1 0", "no path leads from state 3 to the exit"),
        ("<Mean> 1 0 <Variance> 1 1", "0 1 0 0  0 .5 .4 0  0 0 .5 .5", "sum to 1"),
        ("<Mean> 1 0 <Variance> 1 1", "0 1 0 0  0 .5 .5 0  .1 0 .4 .5", "lead to the entry"),
    ],
)
def test_impossible_states_are_refused_by_name(scratch, second, rows, named):
    scratch.write_text(
        "~o <VecSize> 1 <USER> ~s s <Mean> 1 0 <Variance> 1 1\n"
        f"~h a <BeginHMM> <NumStates> 4 <State> 2 ~s s <State> 3 {second} <TransP> 4 {rows} 0 0 0 0 <EndHMM>"
    )
    with pytest.raises(ModelError, match=f":2: .*{named}"):
        read_mmf(scratch)


@given(st.lists(NAMES, min_size=1, max_size=3, unique=True), st.integers(1, 4), st.integers(1, 5), st.integers(0, 99))
def test_models_round_trip(scratch, names, size, dimension, seed):
    random, shape = np.random.default_rng(seed), (size, dimension)
    hmms = {
        name: Hmm.one_state(
            Gmm(random.dirichlet(np.full(size, 9)), random.normal(0, 99, shape), random.lognormal(0, 5, shape)),
            random.uniform(1e-4, 0.9),
        )
        for name in names
    }
    scratch.write_text(format_mmf(models := ModelSet(hmms, Kind.parse("FBANK_E"))))
    assert_same_models(read_mmf(scratch), models, 1e-6)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("<NUMSTATES> 3", "<NUMSTATES> 67", ":9: <NUMSTATES> 67 is not supported"),
        ("<NUMSTATES> 3", "<NUMSTATES> 5", "where <STATE> should follow"),
        ("<STATE> 2", "<STATE> 3", "<STATE> 3 is repeated, or impossible"),
        ("<DIAGC>", "<FULLC>", "<FULLC> is not supported"),
        ("<NULLD>", "<POISSOND>", "<POISSOND> is not supported"),
        ("<STREAMINFO> 1 39", "<STREAMINFO> 2 26 13", "one stream"),
        ("<NUMMIXES> 5", "<NUMMIXES> 5 <TMIX> x", "<TMIX> is not supported"),
        ("~v", '~j "x" ~v', "~j is not supported"),
        (" 0.000000e+00 1.000000e+00 0.000000e+00", " 0 0.5 0.5", "tee models"),
        ("<MEAN> 39", "<MEAN> 38", "expected 39 values"),
        ('~h "male"', '~h "female"', "defined twice"),
    ],
)
def test_unsupported_models_are_refused_by_name(synthetic, edited, old, new, named):
    with pytest.raises(ModelError, match=re.escape(named)):
        read_mmf(edited(synthetic / "5_em5.mmf", old, new))


@pytest.mark.parametrize(
    ("name", "read", "error"),
    [
        ("2_mu2.mmf", read_mmf, ModelError),
        ("states/ergodic_1_em.mmf", read_mmf, ModelError),
        ("nbest.mlf", read_mlf, DataError),
        ("mfcc_0_d_a.config", read_config, DataError),
    ],
)
@given(place=st.floats(0, 1), dropped=st.integers(0, 9), junk=st.text('<>~:"\\\n .-=#e019\0', max_size=4))
def test_damaged_text_is_read_or_refused_with_its_name(synthetic, scratch, name, read, error, place, dropped, junk):
    text = (synthetic / name).read_text()
    at = int(place**3 * len(text))
    scratch.write_text(text[:at] + junk + text[at + dropped :])
    try:
        assert read(scratch)
    except error as refusal:
        assert str(scratch) in str(refusal)


@given(st.integers(0, 400), st.binary(min_size=1, max_size=2), st.booleans())
def test_damaged_binary_models_are_read_or_refused(reference, scratch, at, junk, cut):
    data = (reference / "htk/models/final20.bin.mmf").read_bytes()
    scratch.write_bytes(data[:at] + junk + (b"" if cut else data[at + len(junk) :]))
    with contextlib.suppress(ModelError):
        assert len(read_mmf(scratch).hmms) == 2


def test_every_reference_label_file_is_written_back_as_it_is(reference):
    paths = list(reference.rglob("*.mlf"))
    assert len(paths) > 9
    for path in paths:
        assert list(format_mlf(read_mlf(path))) == path.read_text().splitlines(), path


MARKS = NAMES.map(Mark) | st.builds(
    Mark, NAMES, st.integers(0, 9), st.integers(9, 10**12), st.integers(-99, 0), st.none() | NAMES
)


@given(st.lists(st.tuples(NAMES, st.lists(st.lists(MARKS, max_size=2), min_size=1, max_size=2)), max_size=3))
def test_label_files_round_trip(scratch, entries):
    scratch.write_text("\n".join(format_mlf(Transcription(*entry) for entry in entries)))
    assert [found[:2] for found in read_mlf(scratch)] == entries


def test_labels_are_found_by_pattern(scratch):
    entries = {
        "*/a/x.lab": "a",
        "*b/x.*": "b",
        "y.rec": "y",
        "*/f??_*.lab": "wild",
        "*/two.lab": "sil\nf",
        "*": "any",
    }
    scratch.write_text("#!MLF!#\n" + "".join(f'"{pattern}"\n{label}\n.\n' for pattern, label in entries.items()))
    index = LabelIndex([scratch])
    files = ("/d/a/x.mfc", "b/x.wav", "d/y.mfc", "f01_2.mfc", "d/f1_2.mfc")
    assert [index.only_label(file) for file in files] == ["a", "b", "y", "wild", "any"]
    with pytest.raises(ValueError, match=r":14 gives two\.mfc sil, f; only one class"):
        index.only_label("two.mfc")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"*/a.lab"\nf\n.', ":1: a master label file starts with"),
        ('#!MLF!#\n"*/a.lab"\nf\n"*/b.lab"\nm\n.', ":4: expected a label, or the full stop"),
        ('#!MLF!#\n"*/a.lab"\nf', ":2: .* does not end with a full stop"),
        ('#!MLF!#\n"*" -> labels', r":2: search paths \(->\) are not supported"),
    ],
)
def test_faults_in_label_files(scratch, text, message):
    scratch.write_text(text)
    with pytest.raises(DataError, match=message):
        read_mlf(scratch)


@given(st.lists(NAMES | st.sampled_from(["9-15", "c9_15", "A", "a", "../a", "__/a"]), max_size=6))
def test_names_are_legal_and_distinct(labels):
    names, stems = legal_names(labels), file_stems(labels)
    assert all(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) for name in names)
    assert len({name.lower() for name in names}) == len(set(stems)) == len(labels)
    assert not any("/" in stem or stem.startswith(".") for stem in stems)


@given(
    st.builds(
        FrontEnd,
        kind=st.sampled_from(["MFCC_0_D_A", "MFCC_E_D_A_N_Z", "FBANK_E", "PLP_E_D_A_T"]),
        rate=st.sampled_from([8000, 11025, 12000, 16000, 44100]),
        window_ms=st.sampled_from([20.0, 25.6]),
        channels=st.integers(12, 40),
        hamming=st.booleans(),
        low_hz=st.sampled_from([None, 0.0, 300.0]),
    )
)
def test_configs_round_trip(scratch, front_end):
    scratch.write_text(format_config(front_end))
    assert read_config(scratch) == front_end
    scratch.write_text(parameter_file_configs(front_end)["features.config"])
    assert read_config(scratch) == front_end


def test_a_config_as_people_write_it(synthetic, tmp_path):
    (tmp_path / "base").write_text("TARGETKIND = MFCC_E\nTARGETRATE = 100000\n")
    lines = ['\ufeff#include "base"', "# coding", "hparm: targetkind='mfcc_0_d_a'  # c0", "", "USEHAMMING\t=\tTRUE"]
    (tmp_path / "config").write_text("\r\n".join([*lines, "HWAVE: SOURCERATE=625", "HNET: TRACE=1"]))
    assert read_config(tmp_path / "config") == FrontEnd(rate=16000, window_ms=25.6, channels=20)  # HTK's defaults.
    assert read_storage(tmp_path / "config") == (False, True)


@pytest.mark.parametrize(
    "setting",
    ["ADDDITHER = 1.0", "DELTAWINDOW = 3", "WARPFREQ = 0.9", "CMEANDIR = cmn", "NUMCHANS = 2,4", "NUMCHAN = 26"],
)
def test_unsupported_settings_are_refused_by_name(synthetic, edited, setting):
    with pytest.raises(DataError, match=f"config:5: {setting.split()[0]}"):
        read_config(edited(synthetic / "mfcc_0_d_a.config", "NUMCHANS = 24", setting))


def test_other_kinds_and_byte_orders_are_refused_by_name(synthetic, edited):
    with pytest.raises(DataError, match="LPCEPSTRA_0_D_A is not supported"):
        read_config(edited(synthetic / "mfcc_0_d_a.config", "MFCC", "LPCEPSTRA"))
    with pytest.raises(DataError, match="config:2: PLP is supported only with USEPOWER = T"):
        read_config(edited(synthetic / "mfcc_0_d_a.config", "MFCC", "PLP"))
    with pytest.raises(DataError, match="NATURALWRITEORDER = T is not supported"):
        read_storage(edited(synthetic / "mfcc_0_d_a.config", "SAVEWITHCRC = F", "NATURALWRITEORDER = T"))
