"""Rows and records: CSV, TSV, xlsx, JSON Lines and Parquet."""
