"""A GTP engine for tic-tac-toe that takes the first free cell. It logs what it is sent to `heard`.

With the arguments COMMAND and DEED, it does that deed in place of answering that command.
"""

import os
import sys
import time

NAMES = [f"{column}{row}" for row in "123" for column in "abc"]
trigger, deed = [*sys.argv[1:], None, None][:2]
taken = []

print("Fake engine, ready", flush=True)
for line in sys.stdin:
    with open("heard", "a") as log:  # noqa: PTH123
        print(os.getpid(), line.strip(), file=log)
    command, *arguments = line.split()
    answer = "="
    if trigger and line.startswith(trigger):
        if deed == "die":
            sys.exit("out of \x1b[31mideas")
        time.sleep(600 * (deed == "hang"))
        answer = deed
    elif command == "clear_board":
        taken.clear()
    elif command == "play":
        answer = "? occupied" if arguments[1] in taken else "="
        taken.append(arguments[1])
    elif command == "genmove":
        sys.stderr.write("thinking " * 10_000)
        taken.append(next(name for name in NAMES if name not in taken))
        answer = f"= {taken[-1].upper()}"
    print(answer, end="\r\n\r\n", flush=True)
