"""An author's rules, compiled into a simulator for the CPU or CUDA."""
