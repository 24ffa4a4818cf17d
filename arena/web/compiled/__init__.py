"""What runs as WebAssembly. Its entries take addresses and whole numbers, and `put` their answers."""
