"""The bundle on disk and the models in it, at run time."""
