; A kernel with debug metadata. Its debug version is the older one, which every release takes.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define void @store_seven(i32* %place) !dbg !5 {
  store i32 7, i32* %place, !dbg !8
  ret void, !dbg !9
}

!nvvm.annotations = !{!0}
!nvvmir.version = !{!1}
!llvm.module.flags = !{!2}
!llvm.dbg.cu = !{!3}

!0 = !{void (i32*)* @store_seven, !"kernel", i32 1}
!1 = !{i32 2, i32 0, i32 3, i32 1}
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !4, emissionKind: FullDebug)
!4 = !DIFile(filename: "seven.py", directory: "/source")
!5 = distinct !DISubprogram(name: "store_seven", scope: !4, file: !4, line: 1, type: !6, isDefinition: true, unit: !3)
!6 = !DISubroutineType(types: !7)
!7 = !{null}
!8 = !DILocation(line: 2, column: 5, scope: !5)
!9 = !DILocation(line: 3, column: 5, scope: !5)
