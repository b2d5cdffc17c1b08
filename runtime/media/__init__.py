"""Pictures, documents and speech, in forms that any model takes."""
