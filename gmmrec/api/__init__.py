"""The Python interface, which the command line calls too. Each public name here is also `gmmrec.NAME`.

A keyword is declared once, on its function. The methods of `Model` take theirs from there.

`channel` is a number from 1, or "each" to treat every channel as a speaker of its own.
`use_feats` reads a data directory's feats.scp even where it has audio.
"""
