"""The public functions. Each takes names or the things themselves, and the commands are shells over them."""
