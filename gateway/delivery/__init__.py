"""Gets what the outbox holds onto the platforms, and shows replies while they are written."""
