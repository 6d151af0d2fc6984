"""Compiles as a cuda.core user would, with its cache:  cuda_core_compile.py ARCH SOURCE HEADERS CACHE

Its cache leaves it to the caller to notice a changed header. This one checks none.
"""

import sys
from pathlib import Path

from cuda.core import Program, ProgramOptions  # type: ignore[import-not-found]
from cuda.core.utils import (  # type: ignore[import-not-found]
    FileStreamProgramCache,
    make_program_cache_key,
)


def compile_source(arch: str, source: str, headers: str, folder: str) -> bytes:
    code = Path(source).read_text()
    options = ProgramOptions(arch=arch, include_path=headers)
    key = make_program_cache_key(
        code=code, code_type="c++", options=options, target_type="cubin", extra_digest=b"unchecked"
    )
    with FileStreamProgramCache(folder) as cache:
        cubin = cache.get(key)
        if cubin is None:
            cubin = bytes(Program(code, "c++", options=options).compile("cubin").code)
            cache[key] = cubin
    return bytes(cubin)


if __name__ == "__main__":
    print(len(compile_source(*sys.argv[1:])))
