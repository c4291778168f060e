"""Making a model ready to ship: fewer draw calls, joints, keys and bytes, within an error at the vertices."""
