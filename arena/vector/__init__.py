"""The batched simulator as a vector env, for other people's learners."""
