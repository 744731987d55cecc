"""Code links wherever the system puts it, in however fragmented an address space."""

import subprocess
import sys

import pytest

# It leaves only single pages free among the process's mappings, each 3 GB from the next.
PROGRAM = r"""
import ctypes, mmap
from howdah.native.jit import Tier, compile_ir, link

TEXT = '''define double @main(double %x) {
    %y = fmul double %x, 1.5
    ret double %y
}'''
image = compile_ir(TEXT, Tier.QUICK)
first = link(image, {}, ["main"])
libc = ctypes.CDLL(None)
libc.mmap.restype, step = ctypes.c_size_t, 3 << 30

def reserve(size):
    return libc.mmap(None, ctypes.c_size_t(size), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)

start = reserve(40 * step)
while reserve(mmap.PAGESIZE) > start:
    pass
for number in range(1, 40):
    libc.munmap(ctypes.c_size_t(start + number * step), ctypes.c_size_t(mmap.PAGESIZE))
library = link(image, {}, ["main"])
print(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(library.addresses["main"])(3))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on where Linux maps pages")
def test_code_reaches_its_constants():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("4.5\n", "")
