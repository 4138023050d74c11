"""The config schema, and how YAML files and overrides are read into it."""
