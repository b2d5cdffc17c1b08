"""What memory is made of, apart from its storage: vectors, ranking, extraction and MEMORY.md."""
