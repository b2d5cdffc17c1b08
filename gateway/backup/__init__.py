"""A home as one gzipped tar file: the manifest first, then the files, and the database last."""
