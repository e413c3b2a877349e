"""Files by path or URL: sources, atomic targets and compression."""
