; A function that an input may override, and a constant that only the host sets.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@factor = addrspace(4) global i32 2

define weak i32 @hook(i32 %x) {
  ret i32 %x
}

define i32 @twice(i32 %x) {
  %hooked = call i32 @hook(i32 %x)
  %factor = load i32, i32 addrspace(4)* @factor
  %result = mul i32 %hooked, %factor
  ret i32 %result
}
