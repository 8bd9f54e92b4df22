"""What the figures were measured on."""

import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import rankfold as rf

PEERS = "libmf cmfrec implicit myfm scikit-surprise pyspark numpy scipy pandas pyarrow dask"


def hardware(threads):
    cpu = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    name = f"{cpu.get('model name')} (family {cpu.get('cpu family')}, model {cpu.get('model')})"
    return f"{threads} threads of {name} with {rf.instruction_set().upper()}"


def describe(_):
    kilobytes = int(re.search(r"\d+", Path("/proc/meminfo").read_text())[0])
    compiler = subprocess.check_output(["c++", "--version"], text=True).splitlines()[0]
    facts = {
        "Memory": f"{kilobytes / 2**20:.0f} GB",
        "Software": f"{platform.system()}, Python {platform.python_version()}, {compiler}",
        "Peers": ", ".join(f"{name} {version(name)}" for name in PEERS.split()),
    }
    return ({"Part": name, "Measured with": fact} for name, fact in facts.items())
