"""The run folder: results, the pool of policies, the checkpoint."""
