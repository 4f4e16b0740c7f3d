"""The layouts by name. The command line reads this without importing any importer."""

from typing import NamedTuple


class Layout(NamedTuple):
    importer: str  # MODULE:FUNCTION within this package.
    marks: tuple[str, ...] = ()  # What the corpus's folder holds: any one of these sets of paths, joined by +.


LAYOUTS = {
    "sheet": Layout("sheets.importer:read_label_sheet"),
    "folders": Layout("folders:read_class_folders"),
    "speechocean762": Layout("public.speechocean762:read_speechocean762", ("WAVE+train/wav.scp",)),
    "cremad": Layout("public.cremad:read_cremad", ("VideoDemographics.csv",)),
    "saa": Layout("public.saa:read_speech_accent_archive", ("speakers_all.csv",)),
    "commonvoice": Layout("public.commonvoice:read_common_voice", ("validated.tsv+clips",)),
    "timit": Layout("public.timit:read_timit", ("DOC/SPKRINFO.TXT",)),
    "agender": Layout("public.agender:read_agender", ("trainSampleList_train.txt",)),
    "elsdsr": Layout("public.elsdsr:read_elsdsr"),
    "speechdat": Layout("public.speechdat:read_speechdat"),
}
