"""PettingZoo and Gymnasium envs, unchanged, as a simulator. Only `simulator` needs torch."""
