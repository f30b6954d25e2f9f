"""One image in, clusters and closure out, in pixels and without state."""
