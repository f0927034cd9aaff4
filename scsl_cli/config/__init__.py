"""From YAML and command-line overrides to typed, validated settings."""
