"""All SQL. Each function runs inside a transaction, on the database's own thread."""
