"""`python -m arena.league` is `arena league`."""

import sys

from arena.cli.main import main

if __name__ == "__main__":
    main(["league", *sys.argv[1:]])
