"""Pure functions from per-parent arrays to frozen results. No files, no engines."""
