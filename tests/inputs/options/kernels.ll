; Small kernels that every option changes.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@unused_variable = addrspace(1) global i32 4
@kept_variable = addrspace(1) global i32 5

declare float @__nv_sqrtf(float)

define void @first(float* %out, float %a, float %b, i32 %n) {
  %root = call float @__nv_sqrtf(float %a)
  %quotient = fdiv float %root, %b
  %product = fmul float %quotient, %a
  %sum = fadd float %product, %b
  switch i32 %n, label %end [ i32 0, label %zero i32 1, label %one i32 2, label %two
                              i32 3, label %three i32 4, label %four ]
zero:
  store volatile float %root, float* %out
  br label %end
one:
  store volatile float %quotient, float* %out
  store volatile float %a, float* %out
  br label %end
two:
  %loaded = load volatile float, float* %out
  br label %end
three:
  call void asm sideeffect "membar.gl;", ""()
  br label %end
four:
  call void asm sideeffect "membar.cta;", ""()
  br label %end
end:
  store volatile float %sum, float* %out
  ret void
}

define internal i8 @on_the_stack(i32 %written, i32 %read) noinline {
  %buffer = alloca [64 x i8]
  %to = getelementptr [64 x i8], [64 x i8]* %buffer, i32 0, i32 %written
  store volatile i8 1, i8* %to
  %from = getelementptr [64 x i8], [64 x i8]* %buffer, i32 0, i32 %read
  %value = load volatile i8, i8* %from
  ret i8 %value
}

define void @second(i8* %out, i32 %written, i32 %read) {
  %value = call i8 @on_the_stack(i32 %written, i32 %read)
  store i8 %value, i8* %out
  ret void
}

!nvvm.annotations = !{!0, !1}
!nvvmir.version = !{!2}

!0 = !{void (float*, float, float, i32)* @first, !"kernel", i32 1}
!1 = !{void (i8*, i32, i32)* @second, !"kernel", i32 1}
!2 = !{i32 2, i32 0}
