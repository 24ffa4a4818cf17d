"""From Numba's code to WebAssembly, with the runtime that it needs there. It leans on Numba's internals."""
