"""Copying photos out of a catalog, into a folder."""
