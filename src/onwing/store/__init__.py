"""Immutable Parquet shards, published by replacing a small manifest atomically."""
