"""The type of an IoT device, or that it is unknown, from the statistics of one connection."""
