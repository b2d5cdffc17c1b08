"""Timings through each platform's stand-in: `python3 tasks.py bench --help`."""
