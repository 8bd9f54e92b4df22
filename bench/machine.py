"""What the figures were measured on."""

import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import rankfold as rf

PEERS = "libmf cmfrec implicit myfm scikit-surprise pyspark numpy scipy pandas pyarrow dask"


def describe(settings):
    processor = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    kilobytes = int(re.search(r"\d+", Path("/proc/meminfo").read_text())[0])
    compiler = subprocess.check_output(["c++", "--version"], text=True).splitlines()[0]
    facts = {
        "Processor": f"{processor.get('model name')}, family {processor.get('cpu family')}",
        "Threads": settings.threads,
        "Vector code": rf.instruction_set(),
        "Memory": f"{kilobytes / 2**20:.0f} GB",
        "Software": f"{platform.system()}, Python {platform.python_version()}, {compiler}",
        "Peers": ", ".join(f"{name} {version(name)}" for name in PEERS.split()),
    }
    return ({"Part": name, "Measured with": fact} for name, fact in facts.items())
