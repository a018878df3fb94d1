"""For the scripts of test_plugins.py: loads plugins, and looks at where their calls lead."""

import _ctypes
import ctypes
import os
import re
import subprocess
from pathlib import Path


def mappings():
    """The start, end, permissions and file of each."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, *_, file = line.split()
        yield *(int(end, 16) for end in span.split("-")), permissions, file


def is_loaded(path):
    return any(file == path for *_, file in mappings())


def locks(function, *arguments):
    """How often a call takes the loader's lock."""
    count = ctypes.c_int.in_dll(ctypes.CDLL(None), "loader_locks")
    before = count.value
    function(*arguments)
    return count.value - before


class Plugin(ctypes.CDLL):
    def close(self):
        _ctypes.dlclose(self._handle)

    def leads_to(self, name):
        """The name of the file to which the plugin's calls of a function go first."""
        listing = subprocess.check_output(["readelf", "-rW", self._name], text=True)
        offset = int(re.search(rf"^(\w+) .* {name} ", listing, re.M)[1], 16)
        base = ctypes.c_size_t.from_address(self._handle).value  # l_addr of its link_map
        target = ctypes.c_size_t.from_address(base + offset).value
        (file,) = (file for start, end, _, file in mappings() if start <= target < end)
        return os.path.basename(file)

    def permissions(self):
        return [row[:3] for row in mappings() if row[3] == self._name]
