; Calls NVSHMEM. It has the version and layout that libNVVM needs when it is called plainly.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

declare i32 @nvshmem_my_pe()
declare void @nvshmem_float_p(ptr, float, i32)

define ptx_kernel void @put(ptr %place) {
  %rank = call i32 @nvshmem_my_pe()
  call void @nvshmem_float_p(ptr %place, float 1.0, i32 %rank)
  ret void
}

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
