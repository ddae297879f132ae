"""Pure functions on arrays: nothing here reads a file or knows of a catalog."""
