"""The operator's settings, from `config.toml` and the environment."""
