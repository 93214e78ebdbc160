"""`nsg detect logs`."""

COMMANDS = {"parse": "find each line's event and template"}
