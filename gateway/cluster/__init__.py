"""Several processes that serve one bot. Only `node` is imported without `[cluster]`."""
