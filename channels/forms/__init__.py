"""Forms: their fields, typed answers, and the one-field-at-a-time dialogue."""
