"""Work that starts by itself, or that a turn hands on."""
