"""Writes the PTX that Triton makes of a matrix product:  triton_matmul.py OUT

The kernel `matmul(a, b, c, size)` multiplies square half-precision matrices, a 64 x 64 tile in
each block of a square grid. The answer is its threads per block and its bytes of shared memory.
"""

import sys
from pathlib import Path

import triton  # type: ignore[import-not-found]
import triton.language as tl  # type: ignore[import-not-found]
from triton.compiler import ASTSource  # type: ignore[import-not-found]

WARPS = 4


def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, size: tl.tensor) -> None:
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, size, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * size + inner[None, :], inner[None, :] < size, 0.0)
        right = tl.load(b + inner[:, None] * size + columns, inner[:, None] < size, 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * size + columns, total.to(tl.float16), (rows < size) & (columns < size))


if __name__ == "__main__":
    source = ASTSource(
        triton.jit(matmul),
        {"a": "*fp16", "b": "*fp16", "c": "*fp16", "size": "i32"},
        attrs={(argument,): [["tt.divisibility", 16]] for argument in range(4)},
    )
    kernel = triton.compile(source, options={"num_warps": WARPS, "num_stages": 3})
    Path(sys.argv[1]).write_text(kernel.asm["ptx"])
    print(WARPS * 32, kernel.metadata.shared)
