"""Live motion in three.js: the kernels as WebAssembly, a character's rig for them, and the script between them."""
