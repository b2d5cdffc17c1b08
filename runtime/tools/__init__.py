"""Tools, and the one executor that every call passes."""
