"""The Python interface, which the command line calls too. Each public name here is also `gmmrec.NAME`.

A keyword is declared once, on its function. The methods of `Model` take theirs from there.

`channel` is a number from 1, "each" to treat every channel as a speaker of its own, or "mix". Without it, the channels
of a call are speakers of their own, and stereo of one voice is one.
`use_feats` reads a data directory's feats.scp even where it has audio.
"""
