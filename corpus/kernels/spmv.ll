; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "spmv.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @spmv(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %1, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %2, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %3, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %4, i32 noundef %5, i32 noundef %6) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !15)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !17)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !19)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !21)
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %9 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %10 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 12
  %11 = load i16, ptr addrspace(4) %10, align 4, !range !23, !invariant.load !24, !noalias !25, !noundef !24
  %12 = zext nneg i16 %11 to i32
  %13 = mul i32 %8, %12
  %14 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %15 = add i32 %13, %14
  %16 = icmp ult i32 %15, %5
  br i1 %16, label %17, label %46

17:                                               ; preds = %7, %27
  %18 = phi i32 [ %30, %27 ], [ %15, %7 ]
  %19 = zext i32 %18 to i64
  %20 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %19
  %21 = load i32, ptr addrspace(1) %20, align 4, !tbaa !4, !alias.scope !12, !noalias !26, !amdgpu.noclobber !24
  %22 = add nuw i32 %18, 1
  %23 = zext i32 %22 to i64
  %24 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %23
  %25 = load i32, ptr addrspace(1) %24, align 4, !tbaa !4, !alias.scope !12, !noalias !26, !amdgpu.noclobber !24
  %26 = icmp ult i32 %21, %25
  br i1 %26, label %32, label %27

27:                                               ; preds = %32, %17
  %28 = phi float [ 0.000000e+00, %17 ], [ %43, %32 ]
  %29 = getelementptr inbounds nuw float, ptr addrspace(1) %4, i64 %19
  store float %28, ptr addrspace(1) %29, align 4, !tbaa !27, !alias.scope !21, !noalias !29
  %30 = add i32 %18, %6
  %31 = icmp ult i32 %30, %5
  br i1 %31, label %17, label %46

32:                                               ; preds = %17, %32
  %33 = phi i32 [ %44, %32 ], [ %21, %17 ]
  %34 = phi float [ %43, %32 ], [ 0.000000e+00, %17 ]
  %35 = zext i32 %33 to i64
  %36 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %35
  %37 = load float, ptr addrspace(1) %36, align 4, !tbaa !27, !alias.scope !17, !noalias !30, !amdgpu.noclobber !24
  %38 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %35
  %39 = load i32, ptr addrspace(1) %38, align 4, !tbaa !4, !alias.scope !15, !noalias !31, !amdgpu.noclobber !24
  %40 = zext i32 %39 to i64
  %41 = getelementptr inbounds nuw float, ptr addrspace(1) %3, i64 %40
  %42 = load float, ptr addrspace(1) %41, align 4, !tbaa !27, !alias.scope !19, !noalias !32, !amdgpu.noclobber !24
  %43 = tail call float @llvm.fmuladd.f32(float %37, float %42, float %34)
  %44 = add nuw i32 %33, 1
  %45 = icmp ult i32 %44, %25
  br i1 %45, label %32, label %27

46:                                               ; preds = %27, %7
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #3

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 2, i32 0}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{i32 1, i32 1, i32 1, i32 1, i32 1, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none", !"none", !"none"}
!10 = !{!"uint*", !"uint*", !"float*", !"float*", !"float*", !"uint", !"uint"}
!11 = !{!"restrict const", !"restrict const", !"restrict const", !"restrict const", !"restrict", !"", !""}
!12 = !{!13}
!13 = distinct !{!13, !14, !"__clang_ocl_kern_imp_spmv: argument 0"}
!14 = distinct !{!14, !"__clang_ocl_kern_imp_spmv"}
!15 = !{!16}
!16 = distinct !{!16, !14, !"__clang_ocl_kern_imp_spmv: argument 1"}
!17 = !{!18}
!18 = distinct !{!18, !14, !"__clang_ocl_kern_imp_spmv: argument 2"}
!19 = !{!20}
!20 = distinct !{!20, !14, !"__clang_ocl_kern_imp_spmv: argument 3"}
!21 = !{!22}
!22 = distinct !{!22, !14, !"__clang_ocl_kern_imp_spmv: argument 4"}
!23 = !{i16 1, i16 1025}
!24 = !{}
!25 = !{!13, !16, !18, !20, !22}
!26 = !{!16, !18, !20, !22}
!27 = !{!28, !28, i64 0}
!28 = !{!"float", !6, i64 0}
!29 = !{!13, !16, !18, !20}
!30 = !{!13, !16, !20, !22}
!31 = !{!13, !18, !20, !22}
!32 = !{!13, !16, !18, !22}
