"""Writes the PTX that Triton makes of a matrix product:  triton_matmul.py OUT SIZE

The kernel `matmul` multiplies two SIZE x SIZE half-precision matrices, a 128 x 128 tile in each
block of a square grid. The answer is its threads per block and its bytes of shared memory.
"""

import sys
from pathlib import Path

import triton  # type: ignore[import-not-found]
import triton.language as tl  # type: ignore[import-not-found]
from triton.compiler import ASTSource  # type: ignore[import-not-found]

WARPS = 8


def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, size: tl.constexpr) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)
    inner = tl.arange(0, 32)
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, size, 32):
        left = tl.load(a + rows[:, None] * size + (start + inner)[None, :])
        right = tl.load(b + (start + inner)[:, None] * size + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(tl.float16))


if __name__ == "__main__":
    source = ASTSource(
        triton.jit(matmul),
        {"a": "*fp16", "b": "*fp16", "c": "*fp16", "size": "constexpr"},
        {"size": int(sys.argv[2])},
        {(pointer,): [["tt.divisibility", 16]] for pointer in range(3)},
    )
    kernel = triton.compile(source, options={"num_warps": WARPS, "num_stages": 3})
    Path(sys.argv[1]).write_text(kernel.asm["ptx"])
    print(WARPS * 32, kernel.metadata.shared)
