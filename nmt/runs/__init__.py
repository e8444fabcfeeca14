"""A request becomes a finished folder: read, prepare, fit and conclude."""
