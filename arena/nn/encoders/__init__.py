"""A network's first part. Each encoder is a file here, and a line in `architecture.py`."""
