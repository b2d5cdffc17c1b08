"""Model providers: two wire formats over the official SDKs."""
