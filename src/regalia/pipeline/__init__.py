"""The library's verbs, one to a file."""
