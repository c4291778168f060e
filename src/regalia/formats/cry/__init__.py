"""CryEngine's character definitions, skeletons, skins, props, materials and clips."""
