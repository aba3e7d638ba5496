"""Named recipes, as TOML files, and their reader."""
