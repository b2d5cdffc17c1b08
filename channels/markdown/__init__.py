"""Markdown is parsed once into blocks; one splitter fits them to any dialect."""
