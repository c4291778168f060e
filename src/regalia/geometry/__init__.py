"""Arrays in, arrays out: sampling clips and skinning meshes."""
