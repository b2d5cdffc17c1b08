"""Charts and diagrams as PNG pictures. The drawing runs in a child process."""
