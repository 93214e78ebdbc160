"""`nsg scenario`: a module for each of its commands."""

COMMANDS = {
    "list": "list the shipped scenarios",
    "show": "show a scenario's hosts, firewall, events and sensors",
    "check": "check a scenario for a way to win, and for blind spots",
    "generate": "generate an enterprise network of any size",
}
