"""PettingZoo and Gymnasium envs, unchanged, as a simulator. Only `simulator` and `sample` need torch."""
