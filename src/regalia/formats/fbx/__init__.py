"""FBX version 7, binary and text. `reader` and `writer` are the ways in."""
