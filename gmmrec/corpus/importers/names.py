"""The layouts by name. The command line reads this without importing any importer."""

from typing import NamedTuple


class Layout(NamedTuple):
    importer: str  # MODULE:FUNCTION within this package.
    marks: tuple[str, ...] = ()  # What the corpus's folder holds: any one of these sets of paths, joined by +.
    header: str = ""  # A pattern that the marking file holds, where other people's files may have its name.


LAYOUTS = {
    "sheet": Layout("sheets.importer:read_label_sheet"),
    "folders": Layout("folders:read_class_folders"),
    "speechocean762": Layout("public.speechocean762:read_speechocean762", ("WAVE+train/wav.scp",)),
    "cremad": Layout("public.cremad:read_cremad", ("VideoDemographics.csv",)),
    "saa": Layout("public.saa:read_speech_accent_archive", ("speakers_all.csv",)),
    "commonvoice": Layout("public.commonvoice:read_common_voice", ("validated.tsv+clips",)),
    "timit": Layout("public.timit:read_timit", ("DOC/SPKRINFO.TXT", "SPKRINFO.TXT", "data/DOC/SPKRINFO.TXT")),
    "agender": Layout("public.agender:read_agender", ("trainSampleList_train.txt",)),
    "vctk": Layout("public.vctk:read_vctk", ("speaker-info.txt",), r"ID\s+AGE\s+GENDER\s+ACCENTS"),
    "librispeech": Layout("public.librispeech:read_librispeech", ("SPEAKERS.TXT",), r"\|\s*SEX\s*\|\s*SUBSET"),
    "voxceleb": Layout("public.voxceleb:read_voxceleb", ("vox1_meta.csv", "vox2_meta.csv")),
    "audiomnist": Layout("public.audiomnist:read_audiomnist", ("audioMNIST_meta.txt", "data/audioMNIST_meta.txt")),
    "elsdsr": Layout("public.elsdsr:read_elsdsr"),
    "speechdat": Layout("public.speechdat:read_speechdat"),
}
