"""A reader for each format. It yields frames with a `line`, a `stamp` and columns as text."""
