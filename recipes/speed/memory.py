"""The memory and the time that the bundled model's system takes to train, as the corpus grows."""

from material import read_arguments, with_further_speakers
from timing import GMMREC, publish, run

from gmmrec import read_data

given = read_arguments(
    __doc__,
    hours=(["15", "150"], "sizes of corpus; an hour takes 0.13 GB of disk"),
    students=(["none", "default"], "values of the setting `student`"),
)
train = [*GMMREC, "train", "--system", "ubm", "--task", "age", "--no-cache", "-o", given.work / "memory.gmmrec"]
run([*train, given.test, "--set", "mixtures=4", "--set", "augment=0"])  # Compiles the kernels.
rows = []
for hours in given.hours:
    data = with_further_speakers(given.train, float(hours), given.work / f"{hours}-hours")
    speakers = len({utterance.speaker for utterance in read_data([data])})
    for student in given.students:
        done = run([*train, data, *["--set", f"student={student}"] * (student != "none")])
        rows.append([hours, f"{speakers:,}", student, f"{done.cpu_seconds:.0f}", f"{done.megabytes:,.0f}"])
publish(
    "Training `ubm` on large corpora",
    f"`--task age` with default settings and no cache, on `{given.corpus.name}` repeated as further speakers. Memory "
    "is the peak of the process's own. Frames and vectors beyond it are in temporary files, read a part at a time.",
    ["hours", "speakers", "student", "seconds of CPU", "MB"],
    rows,
)
