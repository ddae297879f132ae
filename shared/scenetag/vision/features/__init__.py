"""Descriptors of colour, texture, shape and line structure."""
