"""The settings that searches have found best for the peers. Those take longer than the races."""

import json
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")
_FOUND = json.loads(FILE.read_text()) if FILE.exists() else {}


def remembered(name, search):
    if name not in _FOUND:
        _FOUND[name] = search()
    return dict(_FOUND[name])


def keep():
    lines = (f"  {json.dumps(name)}: {json.dumps(_FOUND[name])}" for name in sorted(_FOUND))
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
