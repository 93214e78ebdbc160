"""`nsg alerts`: real IDS alerts. Each command is a module here."""

COMMANDS = {
    "read": "count the alerts in files of any format, and write them as one table",
    "fuse": "rank each host's alerts under a model, and list the incidents",
    "fit": "learn a model from labelled alerts",
    "starter": "print the starter model, as a file to edit",
    "export": "add a model's sensors to a scenario",
}
