"""`nsg detect`: a module for each kind of detector, made of the commands in `commands.py`."""

COMMANDS = {
    "wifi": "find attacks among 802.11 frames, in AWID's form",
    "devices": "name an IoT device's type from its connections, or say that it is unknown",
    "logs": "parse logs into events, and find the sequences that are anomalous",
}
