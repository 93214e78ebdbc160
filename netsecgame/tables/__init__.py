"""Users' text files and tables: read in blocks, split into cells, and written back safely."""
