"""Joins channels to the runtime, and stores what passes between them."""
