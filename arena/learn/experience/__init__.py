"""Where decisions wait to be learned from, and the batches that are drawn from them."""
