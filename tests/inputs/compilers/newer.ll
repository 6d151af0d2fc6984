; As bitcode from LLVM 14, its one instruction is new to LLVM 7.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define i32 @twice(i32 %x) {
  %frozen = freeze i32 %x
  ret i32 %frozen
}
