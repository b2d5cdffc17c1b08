"""Workflows: a trigger, steps and an outcome."""
