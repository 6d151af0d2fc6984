; Kernels as newer LLVMs mark them, with opaque pointers.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @by_convention(ptr %place) {
  store i32 1, ptr %place
  ret void
}

define void @by_attribute(ptr %place) #0 {
  store i32 2, ptr %place
  ret void
}

define void @plain() #1 {
  ret void
}

attributes #0 = { nounwind "nvvm.kernel" }
attributes #1 = { nounwind }

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
