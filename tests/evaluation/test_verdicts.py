import re

import gmmrec
from gmmrec.evaluation.verdicts import verdict


def result(system, rank, error, clear):
    figures = {"age_mae": {"value": error}, "rank": rank, "against_best": {"clear": clear}}
    return {"system": system, "metric": "age_mae", "snr_db": 5.0, "per_utterance": figures}


def test_a_verdict_names_the_winner_and_those_it_cannot_be_told_from():
    best, close, far = result("a", 1, 6.0, False), result("b", 2, 6.5, False), result("c", 3, 9.0, True)
    opening = "With noise at 5 dB, a wins (mean absolute error of the age: 6.0 years against"
    assert verdict([far, best, close]) == f"{opening} 6.5 years for b). Its lead over b could be chance."
    assert verdict([far, best]).startswith(f"{opening} 9.0 years for c). The gap is real")
    assert "a and d tie" in verdict([best, result("d", 1, 6.0, False)])


def test_a_benchmarks_report_says_who_won_at_each_level_and_pairs_them_in_noise(voices, tmp_path):
    systems = ["two: gmm mixtures=2 mmi=0", "one: gmm mixtures=1 mmi=0"]
    done = gmmrec.benchmark(voices / "dev", "age", systems, test=voices / "test", snrs=[None, 0], output=tmp_path)
    page = (tmp_path / "benchmark.html").read_text("utf-8")
    for snr, condition in ((None, "On clean audio"), (0, "With noise at 0 dB")):
        gaps = [done.cell(name, "age", snr=snr)["per_utterance"]["against_best"] for name in ("one", "two")]
        gap = max(gaps, key=lambda each: each["value"])
        assert all(re.search(f"{condition}, ({gap['system']} wins|.* tie)", text) for text in (page, str(done)))
        assert f"{gap['value']:+.1f} ({gap['low']:+.1f} to {gap['high']:+.1f})" in page
    assert len(re.findall("<h[23][^>]*>Ranking", page)) == 1
