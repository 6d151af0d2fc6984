; Replaces each of `count` values with `expression(value)`, which another module defines.
;
; kernel.ltoir is this file, built with CUDA 12.0 so that every later release can link it:
;   cuda-link compile --arch sm_75 --emit ltoir -o kernel.ltoir kernel.ll
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

declare double @expression(double)
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define void @map(double* %values, i32 %count) {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %block_size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, %block_size
  %index = add i32 %first, %thread
  %is_inside = icmp ult i32 %index, %count
  br i1 %is_inside, label %inside, label %done

inside:
  %place = getelementptr double, double* %values, i32 %index
  %old = load double, double* %place
  %new = call double @expression(double %old)
  store double %new, double* %place
  br label %done

done:
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (double*, i32)* @map, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
