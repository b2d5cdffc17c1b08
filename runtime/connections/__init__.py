"""The operator's calendars, notes and issues."""
