; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "softmax.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @softmax(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !15)
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %6 = getelementptr inbounds nuw i8, ptr addrspace(4) %5, i64 12
  %7 = load i16, ptr addrspace(4) %6, align 4, !range !17, !invariant.load !18, !noalias !19, !noundef !18
  %8 = zext nneg i16 %7 to i32
  %9 = mul i32 %4, %8
  %10 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %11 = add i32 %9, %10
  %12 = zext i32 %11 to i64
  %13 = zext i32 %2 to i64
  %14 = mul nuw i64 %12, %13
  %15 = icmp eq i32 %2, 0
  br i1 %15, label %52, label %16

16:                                               ; preds = %3
  %17 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %14
  br label %20

18:                                               ; preds = %20
  %19 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %14
  br label %29

20:                                               ; preds = %16, %20
  %21 = phi i32 [ 0, %16 ], [ %27, %20 ]
  %22 = phi float [ 0xFFF0000000000000, %16 ], [ %26, %20 ]
  %23 = zext i32 %21 to i64
  %24 = getelementptr inbounds nuw float, ptr addrspace(1) %17, i64 %23
  %25 = load float, ptr addrspace(1) %24, align 4, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %26 = tail call float @llvm.maxnum.f32(float %22, float %25)
  %27 = add nuw i32 %21, 1
  %28 = icmp eq i32 %27, %2
  br i1 %28, label %18, label %20

29:                                               ; preds = %18, %29
  %30 = phi i32 [ 0, %18 ], [ %38, %29 ]
  %31 = phi float [ 0.000000e+00, %18 ], [ %37, %29 ]
  %32 = zext i32 %30 to i64
  %33 = getelementptr inbounds nuw float, ptr addrspace(1) %19, i64 %32
  %34 = load float, ptr addrspace(1) %33, align 4, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %35 = fsub float %34, %26
  %36 = tail call float @llvm.exp.f32(float %35)
  %37 = fadd float %31, %36
  %38 = add nuw i32 %30, 1
  %39 = icmp eq i32 %38, %2
  br i1 %39, label %40, label %29

40:                                               ; preds = %29, %40
  %41 = phi i32 [ %50, %40 ], [ 0, %29 ]
  %42 = zext i32 %41 to i64
  %43 = add nuw i64 %14, %42
  %44 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %43
  %45 = load float, ptr addrspace(1) %44, align 4, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %46 = fsub float %45, %26
  %47 = tail call float @llvm.exp.f32(float %46)
  %48 = fdiv float %47, %37, !fpmath !22
  %49 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %43
  store float %48, ptr addrspace(1) %49, align 4, !tbaa !20, !alias.scope !15, !noalias !12
  %50 = add nuw i32 %41, 1
  %51 = icmp eq i32 %50, %2
  br i1 %51, label %52, label %40

52:                                               ; preds = %40, %3
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.exp.f32(float) #2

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
!8 = !{i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"uint"}
!11 = !{!"restrict const", !"restrict", !""}
!12 = !{!13}
!13 = distinct !{!13, !14, !"__clang_ocl_kern_imp_softmax: argument 0"}
!14 = distinct !{!14, !"__clang_ocl_kern_imp_softmax"}
!15 = !{!16}
!16 = distinct !{!16, !14, !"__clang_ocl_kern_imp_softmax: argument 1"}
!17 = !{i16 1, i16 1025}
!18 = !{}
!19 = !{!13, !16}
!20 = !{!21, !21, i64 0}
!21 = !{!"float", !6, i64 0}
!22 = !{float 2.500000e+00}
