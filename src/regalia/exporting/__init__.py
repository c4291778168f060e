"""Folders that work in an engine, with the character's loose parts live there."""
