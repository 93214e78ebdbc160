"""Building blocks for compiled code: records, bit sets, a hash index and random streams."""
