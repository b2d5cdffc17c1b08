"""Cards: questions that are stored, so that they can be answered at any later time."""
