from gmmrec.runtime.repeats import file_warnings


def test_a_shared_fault_is_shown_three_times_and_then_counted(caplog):
    with file_warnings() as warn:
        warn(f"{number}.wav: narrow" for number in range(4))
        warn(["x.wav: cut", "4.wav: narrow"])
    assert caplog.messages == ["0.wav: narrow", "1.wav: narrow", "2.wav: narrow", "x.wav: cut", "2 more files: narrow"]
