; A library with a variable, a function that needs libdevice, and one that can't be linked.
target triple = "nvptx64-nvidia-cuda"

@total = addrspace(1) global i32 0

declare float @__nv_exp2f(float)
declare void @nowhere()

define i32 @twice(i32 %x) {
  %old = atomicrmw add i32 addrspace(1)* @total, i32 1 seq_cst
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
