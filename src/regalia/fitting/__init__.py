"""Making clothes fit a body: cutting away what they cover, and giving them its weights and its shape."""
