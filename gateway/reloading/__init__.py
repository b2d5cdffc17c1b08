"""Follows the configuration while the gateway runs."""
