"""Measure how well `segment` and `predict` tell people apart."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

import gmmrec
from gmmrec.formats.tables import markdown_table
from recipes.common.recipe import output_options, output_path, write_section
from recipes.speakers.conversations import Conversation, groups, pairs
from recipes.speakers.voices import TRAINING_CORPORA, Speaker, speakers, through_channel
from recipes.voice.corpora import RATE

CORPORA = ("saa", *TRAINING_CORPORA)
TALKATIVE = ("saa", "speechocean762", "cremad")  # Their speakers have half a minute to say.
COLLAR = 0.5  # pyannote's is the whole width: 0.25 s on either side of a boundary.
People = dict[str, list[Speaker]]


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def annotation(turns: Iterable[tuple[float, float, object]]) -> Annotation:
    found = Annotation()
    for number, (start, end, speaker) in enumerate(turns):
        found[Segment(start, end), number] = str(speaker)
    return found


def add_errors(metric: DiarizationErrorRate, turns: Iterable, found: gmmrec.Segmentation) -> None:
    guess = annotation((each.start, each.end, each.speaker) for each in found if each.speaker)
    metric(annotation(turns), guess, uem=Timeline([Segment(0, found.seconds)]))


def age_shifts(model: gmmrec.Model, conversation: Conversation, found: gmmrec.Segmentation) -> Iterator[float]:
    """For each speaker, between the person who holds most of their time and the answer for their turns alone."""
    guess = annotation((each.start, each.end, each.speaker) for each in found if each.speaker)
    ages, truth = {person.id: person.age for person in found.speakers}, annotation(conversation.turns)
    for number in range(len(conversation.people)):
        alone = model.predict(conversation.alone(number), rate=RATE, one_speaker=True)
        yield abs(ages[guess.crop(truth.label_timeline(str(number))).argmax()] - alone.age)


def diarisation_section(model: gmmrec.Model, people: People) -> Iterator[str]:
    yield "Diarisation"
    yield "Two speakers of one corpus take turns of 2-8 s for about a minute; four do so for 100 s. Half of the"
    yield "conversations go, whole, through one random room and microphone. The error is pyannote.metrics' diarisation"
    yield "error rate, with a collar of 0.25 s; the baseline calls the whole recording one person. The last column is"
    yield "the median difference between a person's age and the answer for their turns alone.\n"
    rows = []
    for name in TALKATIVE:
        two = list(pairs(people[name], 30, 40))
        kinds = {"a woman and a man": two[0::2], "two of one gender": two[1::2]}
        for kind, conversations in (kinds | {"four": list(groups(people[name], 4, 25, 10))}).items():
            plain, room, auto, given, baseline = (DiarizationErrorRate(collar=COLLAR) for _ in range(5))
            shifts = []
            for each in conversations:
                found = model.segment(each.samples, rate=RATE, speakers="auto")
                for metric in auto, room if each.one_room else plain:
                    add_errors(metric, each.turns, found)
                add_errors(given, each.turns, model.segment(each.samples, rate=RATE, speakers=len(each.people)))
                whole = Segment(0, found.seconds)
                baseline(annotation(each.turns), annotation([(*whole, "")]), uem=Timeline([whole]))
                shifts += age_shifts(model, each, found)
            errors = [percent(abs(metric)) for metric in (auto, plain, room, given, baseline)]
            rows.append([name, kind, len(conversations), *errors, f"{np.median(shifts):.1f}"])
    header = ["auto", "as recorded", "in one room", "number given", "baseline", "age moves, years"]
    yield markdown_table(["corpus", "speakers", "count", *header], rows)


def noticed(model: gmmrec.Model, recordings: list[np.ndarray]) -> str:
    count = sum(answer.status == "several_speakers" for answer in model.iter_predict(recordings, rate=RATE))
    return f"{count} of {len(recordings)} ({percent(count / len(recordings))})" if recordings else ""


def noticing_section(model: gmmrec.Model, people: People) -> Iterator[str]:
    yield "`predict` finds several speakers"
    yield "A pair talks for up to 12 s each, in turns, and half of the pairs are in one room. One person's utterances"
    yield "are joined as they are, though some were recorded on different days.\n"
    rows = []
    for name in CORPORA:
        two = [each.samples for each in pairs(people[name], 12, 120)]
        whole = [speaker.samples for speaker in people[name]]
        rooms = [through_channel(speaker.samples, speaker.name) for speaker in people[name]]
        single = [samples for speaker in people[name] for samples in speaker.utterances]
        rows.append(
            [name, *(noticed(model, each) if each else "" for each in (two[0::2], two[1::2], single, whole, rooms))]
        )
    header = ["a woman and a man", "two of one gender", "one utterance", "one person, joined", "the same, in a room"]
    yield markdown_table(["corpus", *header], rows)


def meetings_section(model: gmmrec.Model, folder: Path) -> Iterator[str]:
    yield "Meetings"
    yield "Seven real excerpts of 30 s with two to four people. Gender is scored on the time in which one person"
    yield "speaks, where `no_speech` is an error; the baseline gives it all to the commoner gender. False speech is"
    yield "time outside every turn, as a share of the speech. The diarisation error counts overlapping speech, of which"
    yield "`segment` can find only one speaker. The excerpts were in view when the thresholds were chosen.\n"
    rows = []
    for mode in None, "auto":
        truths, guesses = [], []
        metrics = [DiarizationErrorRate(collar=COLLAR, skip_overlap=skip) for skip in (False, True)]
        for path in sorted(folder.glob("*.ogg")):
            lines = map(str.split, path.with_suffix(".rttm").read_text().splitlines())
            turns = [(float(line[3]), float(line[3]) + float(line[4]), line[7]) for line in lines]
            found = model.segment(path, speakers=mode)
            times = np.arange(0.005, found.seconds, 0.01)
            for time in times:
                speaking = {name for start, end, name in turns if start <= time < end}
                truths.append(min(speaking)[0].lower() if len(speaking) == 1 else "overlap" if speaking else "none")
            ends = [each.end for each in found]
            guesses += [found.segments[at].label for at in np.searchsorted(ends[:-1], times)]
            for metric in metrics:
                add_errors(metric, turns, found)
        truth, guess = np.array(truths), np.array(guesses)
        one = np.isin(truth, ["f", "m"])
        shares = [(truth == guess)[one].mean(), max(np.mean(truth[one] == gender) for gender in "fm")]
        shares += [
            (guess[one] == "no_speech").mean(),
            (guess[truth == "none"] != "no_speech").sum() / (truth != "none").sum(),
        ]
        errors = [percent(abs(metric)) if mode else "" for metric in metrics]
        rows.append(["by person, auto" if mode else "by gender", *map(percent, shares), *errors])
    header = ["gender right", "baseline", "called no speech", "false speech", "diarisation error", "without overlap"]
    yield markdown_table(["segment", *header], rows)


def one_person_section(model: gmmrec.Model, people: People) -> Iterator[str]:
    yield "`segment` on one person"
    rows = []
    for name in CORPORA[:-1]:
        recordings = [speaker.samples for speaker in people[name]]
        totals = [model.segment(each, rate=RATE).totals for each in recordings]
        split = sum(len(model.segment(each, rate=RATE, speakers="auto").speakers) > 1 for each in recordings)
        rows.append([name, len(recordings), sum(each["f"] * each["m"] > 0 for each in totals), split])
    yield markdown_table(["corpus", "speakers", "both genders found", "several found by auto"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("speakers")])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    given = parser.parse_args()
    model, people = gmmrec.load(), {name: speakers(given.corpora, name, given.part) for name in CORPORA}
    sections = [diarisation_section(model, people), noticing_section(model, people)]
    sections += [one_person_section(model, people), meetings_section(model, given.corpora / "meetings")]
    for title, *lines in sections:
        write_section(output_path(given, Path(__file__).with_name("RESULTS.md")), title, "\n".join(lines))


if __name__ == "__main__":
    main()
