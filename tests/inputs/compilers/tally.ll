; A library with a variable, a function that needs libdevice, and one that can't be linked.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@total = addrspace(1) global i32 0

declare float @__nv_exp2f(float)
declare void @nowhere()

define i32 @twice(i32 %x) {
  %old = load i32, i32 addrspace(1)* @total
  %new = add i32 %old, 1
  store i32 %new, i32 addrspace(1)* @total
  %exponent = uitofp i32 %old to float
  %power = call float @__nv_exp2f(float %exponent)
  %factor = fptoui float %power to i32
  %double = add i32 %x, %x
  %result = mul i32 %double, %factor
  ret i32 %result
}

define void @unused() {
  call void @nowhere()
  ret void
}

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
