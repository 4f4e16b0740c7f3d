"""Public corpora, as they are distributed. Ids get a prefix, so that corpora can be used together."""
