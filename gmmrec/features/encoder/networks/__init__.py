"""The kinds of encoder that gmmrec can run, each written once."""
