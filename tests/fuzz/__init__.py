"""A seeded fuzzer: valid fleets, each spoiled in one file, must give a result or a clear error."""
