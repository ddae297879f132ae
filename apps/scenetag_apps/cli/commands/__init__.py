"""A file per command. Each has a function `command`, and `PANEL`, its heading in the help."""
