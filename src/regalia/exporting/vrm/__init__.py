"""Making a character what VRM wants it to be. `formats/gltf/write_vrm.py` then writes the file."""
