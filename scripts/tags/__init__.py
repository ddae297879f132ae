"""Rebuilds the default model: prompt vectors, heads and calibration."""
