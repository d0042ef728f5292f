"""A master that runs each of its arguments as a shell command, in a container of its own."""

import sys

from bobbin import Master

master = Master.from_environment()
for command in sys.argv[1:]:
    master.add({"command": ["sh", "-c", command]}, {"memoryMiB": 256, "vcores": 1})

failed = 0
for end in master.completions():
    print(f"task {end['task']}: {end['reason']}", flush=True)
    failed += end["reason"] != "SUCCEEDED"
master.finish("FAILED" if failed else "SUCCEEDED")
