"""Rating fits, over plain arrays."""
