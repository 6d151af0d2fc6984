; Each thread takes the sine of its value 64 times over.
target triple = "nvptx64-nvidia-cuda"

declare float @__nv_sinf(float)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()

define void @sines(float* %values) {
start:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %block, 256
  %index = add i32 %first, %thread
  %place = getelementptr float, float* %values, i32 %index
  %value = load float, float* %place
  br label %again
again:
  %turn = phi i32 [0, %start], [%next, %again]
  %x = phi float [%value, %start], [%y, %again]
  %y = call float @__nv_sinf(float %x)
  %next = add i32 %turn, 1
  %is_done = icmp eq i32 %next, 64
  br i1 %is_done, label %end, label %again
end:
  store float %y, float* %place
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (float*)* @sines, !"kernel", i32 1}
