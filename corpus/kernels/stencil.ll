; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "stencil.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @stencil(ptr addrspace(1) noalias noundef readonly align 8 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 8 captures(none) %1, i32 noundef %2, i32 noundef %3, i32 noundef %4, double noundef %5, double noundef %6) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !15)
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %9 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %10 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 12
  %11 = load i16, ptr addrspace(4) %10, align 4, !range !17, !invariant.load !18, !noalias !19, !noundef !18
  %12 = zext nneg i16 %11 to i32
  %13 = mul i32 %8, %12
  %14 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %15 = add i32 %13, %14
  %16 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %17 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 14
  %18 = load i16, ptr addrspace(4) %17, align 2, !range !17, !invariant.load !18, !noalias !19, !noundef !18
  %19 = zext nneg i16 %18 to i32
  %20 = mul i32 %16, %19
  %21 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %22 = add i32 %20, %21
  %23 = icmp sgt i32 %15, 0
  %24 = icmp sgt i32 %22, 0
  %25 = select i1 %23, i1 %24, i1 false
  %26 = add nsw i32 %2, -1
  %27 = icmp slt i32 %15, %26
  %28 = select i1 %25, i1 %27, i1 false
  %29 = add nsw i32 %3, -1
  %30 = icmp slt i32 %22, %29
  %31 = select i1 %28, i1 %30, i1 false
  br i1 %31, label %32, label %77

32:                                               ; preds = %7
  %33 = sext i32 %2 to i64
  %34 = sext i32 %3 to i64
  %35 = mul nsw i64 %34, %33
  %36 = icmp sgt i32 %4, 2
  br i1 %36, label %37, label %77

37:                                               ; preds = %32
  %38 = zext nneg i32 %15 to i64
  %39 = add nsw i64 %35, %38
  %40 = mul nsw i32 %22, %2
  %41 = sext i32 %40 to i64
  %42 = add nsw i64 %39, %41
  %43 = getelementptr inbounds double, ptr addrspace(1) %0, i64 %42
  %44 = load double, ptr addrspace(1) %43, align 8, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %45 = sub nsw i64 %42, %35
  %46 = getelementptr inbounds double, ptr addrspace(1) %0, i64 %45
  %47 = load double, ptr addrspace(1) %46, align 8, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %48 = add nsw i32 %4, -2
  br label %49

49:                                               ; preds = %37, %49
  %50 = phi i32 [ %75, %49 ], [ 1, %37 ]
  %51 = phi double [ %56, %49 ], [ %44, %37 ]
  %52 = phi double [ %51, %49 ], [ %47, %37 ]
  %53 = phi i64 [ %54, %49 ], [ %42, %37 ]
  %54 = add nsw i64 %53, %35
  %55 = getelementptr inbounds double, ptr addrspace(1) %0, i64 %54
  %56 = load double, ptr addrspace(1) %55, align 8, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %57 = getelementptr double, ptr addrspace(1) %0, i64 %53
  %58 = getelementptr i8, ptr addrspace(1) %57, i64 -8
  %59 = load double, ptr addrspace(1) %58, align 8, !tbaa !20, !alias.scope !12, !noalias !15
  %60 = getelementptr i8, ptr addrspace(1) %57, i64 8
  %61 = load double, ptr addrspace(1) %60, align 8, !tbaa !20, !alias.scope !12, !noalias !15
  %62 = fadd double %59, %61
  %63 = sub nsw i64 %53, %33
  %64 = getelementptr inbounds double, ptr addrspace(1) %0, i64 %63
  %65 = load double, ptr addrspace(1) %64, align 8, !tbaa !20, !alias.scope !12, !noalias !15, !amdgpu.noclobber !18
  %66 = fadd double %62, %65
  %67 = getelementptr double, ptr addrspace(1) %57, i64 %33
  %68 = load double, ptr addrspace(1) %67, align 8, !tbaa !20, !alias.scope !12, !noalias !15
  %69 = fadd double %66, %68
  %70 = fadd double %52, %69
  %71 = fadd double %56, %70
  %72 = fmul double %6, %71
  %73 = tail call double @llvm.fmuladd.f64(double %5, double %51, double %72)
  %74 = getelementptr inbounds double, ptr addrspace(1) %1, i64 %53
  store double %73, ptr addrspace(1) %74, align 8, !tbaa !20, !alias.scope !15, !noalias !12
  %75 = add nuw nsw i32 %50, 1
  %76 = icmp eq i32 %50, %48
  br i1 %76, label %77, label %49

77:                                               ; preds = %49, %32, %7
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() #1

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #2

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #3

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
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
!8 = !{i32 1, i32 1, i32 0, i32 0, i32 0, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none", !"none", !"none"}
!10 = !{!"double*", !"double*", !"int", !"int", !"int", !"double", !"double"}
!11 = !{!"restrict const", !"restrict", !"", !"", !"", !"", !""}
!12 = !{!13}
!13 = distinct !{!13, !14, !"__clang_ocl_kern_imp_stencil: argument 0"}
!14 = distinct !{!14, !"__clang_ocl_kern_imp_stencil"}
!15 = !{!16}
!16 = distinct !{!16, !14, !"__clang_ocl_kern_imp_stencil: argument 1"}
!17 = !{i16 1, i16 1025}
!18 = !{}
!19 = !{!13, !16}
!20 = !{!21, !21, i64 0}
!21 = !{!"double", !6, i64 0}
