"""Every public operation through each interface, on small and large ratings of five shapes."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import rankfold as rf
from operations import commands, data, training, using
from operations.shapes import SHAPES, Workload
from operations.trial import Machine, typical

OPERATIONS = [op for part in (data, training, using, commands) for op in part.OPERATIONS]
BUILT = Path(__file__).parents[2] / "build" / "bench-wheel" / "bench_driver"


@dataclass
class Result:
    shape: str
    ours: float
    peer: float | None
    bound: float
    cpp: float | None

    @property
    def lead(self):
        """Over the peer; or, with none, something that is least where we take longest."""
        return (self.peer or 1) / self.ours

    def __str__(self):
        lead = f", {self.lead:.{int(self.lead < 10)}f}x" if self.peer else ""
        return f"{duration(self.ours)}{lead} ({self.shape})"


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.{int(seconds * scale < 10)}f} {unit}"


def in_cpp(name, model, w):
    test = w.file("test.rankfold", lambda path: rf.Popular().fit(w.test).save(path))
    model.save(path := w.folder / "driver.rankfold")
    driver = os.environ.get("RANKFOLD_BENCH_DRIVER", BUILT)
    return float(subprocess.check_output([driver, name, str(w.threads), path, test]))


def measure(operation, w, machine, sides):
    if w.shape not in operation.shapes or (trial := operation.prepare(w)) is None:
        return None
    ours = typical(trial.ours)
    cpp = in_cpp(operation.cpp, trial.cpp(), w) if operation.cpp and "cpp" in sides else None
    peer = typical(trial.peer) if trial.peer and "peer" in sides else None
    return Result(w.shape, ours, peer, machine.bound(trial), cpp)


def row_of(operation, by_size, sizes):
    """Each size shows its worst shape. The last two cells are for that one, at the largest."""
    worst = {size: min(found, key=lambda result: result.lead) for size, found in by_size.items()}
    last = worst[max(worst)]
    return {
        "Operation": operation.name,
        "Peer": operation.peer,
        **{f"{size:,} ratings": worst.get(size, "") for size in sizes},
        "From C++": duration(last.cpp) if last.cpp else "",
        "Bound": duration(last.bound),
    }


def every_operation(settings):
    """Each measurement is also logged to standard error."""
    warnings.simplefilter("ignore")
    machine = Machine(settings.threads)
    sizes = settings.sizes or [10_000, 1_000_000, 10_000_000]
    chosen = [op for op in OPERATIONS if re.search(settings.only, op.name)]
    results = defaultdict(lambda: defaultdict(list))
    for size, shape in itertools.product(sizes, settings.shapes or SHAPES):
        for rank in settings.ranks or [SHAPES[shape][1]]:
            with tempfile.TemporaryDirectory() as folder:
                w = Workload(shape, size, rank, settings.threads, Path(folder))
                for operation in chosen:
                    if result := measure(operation, w, machine, settings.beside):
                        results[operation.name][size].append(result)
                        row = row_of(operation, {size: [result]}, [size])
                        print(size, rank, *row.values(), sep=" | ", file=sys.stderr, flush=True)
    rates = f"{machine.bandwidth / 1e9:.0f} GB/s and {machine.flops / 1e9:.0f} GFLOP/s"
    for operation in (op for op in chosen if op.name in results):
        row = row_of(operation, results[operation.name], sizes)
        row[f"Bound at {rates}"] = row.pop("Bound")
        yield row
