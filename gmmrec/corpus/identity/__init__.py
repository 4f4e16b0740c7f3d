"""Who a speaker is, and whether two utterances are the same audio: what every leak check rests on."""
