"""What the page draws of who speaks when: a lane of turns for each voice that was told apart."""

from typing import Any

from gmmrec.inference.scoring import NO_SPEECH
from gmmrec.inference.segmentation import Segment, Segmentation


def lanes(found: Segmentation, by_gender: bool) -> list[dict[str, Any]]:
    """Each has its `turns`, and a `name`, a `gender` or both. The turns of different lanes may overlap."""
    if len(channels := found.channels) > 1:
        return [
            lane | {"name": f"Channel {channel}" + (f", {lane['name']}" if "name" in lane else "")}
            for channel, part in channels.items()
            for lane in lanes(part, by_gender)
        ]
    if found.speakers is not None:
        return [
            {"name": f"Speaker {number}", "turns": [_turn(each) for each in found if each.speaker == person.id]}
            for number, person in enumerate(found.speakers, 1)
        ]
    turns: dict[str, list[dict[str, float]]] = {label: [] for label in found.labels}
    for each in found:
        turns[each.label].append(_turn(each))
    key = "gender" if by_gender else "name"
    return [{key: label, "turns": own} for label, own in turns.items() if own and label != NO_SPEECH]


def _turn(segment: Segment) -> dict[str, float]:
    return {"start": segment.start, "end": segment.end}
