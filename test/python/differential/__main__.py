"""Runs many cases. They run in a child process, since some sizes crash or hang the runtime."""

import argparse
import functools
import multiprocessing
import os
import resource
import signal
import sys
from collections import Counter

from .check import check

BATCH = 50
# CPU seconds after which anfer, or the runtime, counts as hung.
ANALYSIS_SECONDS = 3
RUNTIME_SECONDS = 0.5
MEMORY_LIMIT = 4 << 30


def work(seeds, position, in_runtime, sender, case):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # The runtime's last words.
    counts = Counter()

    def entering_runtime():
        in_runtime.value = True
        signal.setitimer(signal.ITIMER_PROF, RUNTIME_SECONDS)

    for seed in seeds:
        position.value, in_runtime.value = seed, False
        signal.setitimer(signal.ITIMER_PROF, ANALYSIS_SECONDS)
        fault = case(seed, counts, entering_runtime)
        if fault or seed % BATCH == 0 or seed == seeds[-1]:
            sender.send((counts, fault))
            counts = Counter()


def run(seeds, counts, case):
    """Yields the faults that `case` finds. It is called as `check` is."""
    check(0, Counter())  # What the libraries set up once, every child then inherits.
    context = multiprocessing.get_context("fork")
    position, in_runtime = context.RawValue("q"), context.RawValue("b")
    while seeds:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=work, args=(seeds, position, in_runtime, sender, case))
        child.start()
        sender.close()
        try:
            while True:
                more, fault = receiver.recv()
                counts.update(more)
                if fault:
                    yield fault
        except EOFError:
            child.join()
        if child.exitcode < 0 and in_runtime.value:
            counts["cases that crashed or hung the runtime"] += 1
        elif child.exitcode:
            yield f"seed {position.value}: ended with status {child.exitcode}"
        seeds = range(position.value + 1, seeds.stop)


def main():
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--simplify", action="store_true", help="also compare simplified models")
    args = parser.parse_args()
    counts = Counter(faults=0)
    case = functools.partial(check, simplifies=args.simplify)
    for fault in run(range(args.seed, args.seed + args.cases), counts, case):
        counts["faults"] += 1
        print(fault, end="\n\n", flush=True)
    print(
        f"{args.cases} cases:",
        ", ".join(f"{count} {what}" for what, count in sorted(counts.items())),
    )
    return int(counts["faults"] > 0 or counts["runs checked"] == 0)


if __name__ == "__main__":
    sys.exit(main())
