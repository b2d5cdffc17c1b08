"""Chat platforms. Nothing here knows of models, storage or sessions."""
