"""Cuboid models: Regalia's own, written in TOML, and those of Blockbench and Minecraft Bedrock."""
