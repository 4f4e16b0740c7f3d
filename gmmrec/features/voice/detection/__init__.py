"""Voice activity detection: sound above the noise, then two stages that tell speech from other sound."""
