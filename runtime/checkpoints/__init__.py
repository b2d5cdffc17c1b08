"""Remembers what each turn did to files, and takes it back.

Git is not used: it opens files by path, so a running shell could lead it outside with a link, and
it leaves out nested repositories, empty folders and most of a file's mode.
"""
