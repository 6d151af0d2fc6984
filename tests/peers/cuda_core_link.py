"""Links as a cuda.core user would:  cuda_core_link.py ARCH

Each line of stdin names PTX files, with tabs between them. The answer is the time that their link
took, in milliseconds. Imports and reading the files are not timed.
"""

import sys
import time
from pathlib import Path

from cuda.core import Linker, LinkerOptions, ObjectCode  # type: ignore[import-not-found]


def link(texts: list[bytes], arch: str) -> bytes:
    modules = [ObjectCode.from_ptx(text) for text in texts]
    return bytes(Linker(*modules, options=LinkerOptions(arch=arch)).link("cubin").code)


if __name__ == "__main__":
    for line in sys.stdin:
        texts = [Path(path).read_bytes() for path in line.rstrip("\n").split("\t")]
        start = time.perf_counter()
        link(texts, sys.argv[1])
        print((time.perf_counter() - start) * 1e3, flush=True)
