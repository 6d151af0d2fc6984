; Every kind of global, and things that only look like one: define void @in_a_comment() {
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@counter = addrspace(1) global i32 0
@elsewhere = external addrspace(1) global i32
@dynamic = external addrspace(3) global [0 x i8]
@note = private constant [20 x i8] c"define @in_a_string{"
@llvm.used = appending global [1 x i8*] [i8* bitcast (void ()* @pinned to i8*)], section "llvm.metadata"

declare double @__nv_sin(double)

define internal void @pinned() {
  ret void
}

define linkonce_odr void @inline_kernel() {
  ret void
}

define void @"quoted\5Fkernel"(double* %value) {
  %x = load double, double* %value
  %y = call double @__nv_sin(double %x)
  store double %y, double* %value
  ret void
}

define { i32, i32 } @pair() {
  ret { i32, i32 } zeroinitializer
}

define void @turned_off() {
  ret void
}

!nvvm.annotations = !{!0, !1, !2, !3}
!0 = !{void ()* @pinned, !"kernel", i32 1}
!1 = !{void ()* @inline_kernel, !"maxntidx", i32 32, !"kernel", i32 1}
!2 = !{void (double*)* @quoted_kernel, !"kernel", i32 1}
!3 = !{void ()* @turned_off, !"maxntidx", i32 1}
!other = !{!4}
!4 = !{{ i32, i32 } ()* @pair, !"kernel", i32 1}
!nvvmir.version = !{!5}
!5 = !{i32 2, i32 0}
