; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "nbody.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@nbody.staged = internal unnamed_addr addrspace(3) global [64 x <4 x float>] undef, align 16

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @nbody(ptr addrspace(1) noalias noundef readonly align 16 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 16 captures(none) %1, ptr addrspace(1) noalias noundef align 16 captures(none) %2, i32 noundef %3, float noundef %4, float noundef %5) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 !reqd_work_group_size !13 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !14)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !17)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !19)
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %8 = shl i32 %7, 6
  %9 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %10 = add i32 %8, %9
  %11 = zext i32 %10 to i64
  %12 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %0, i64 %11
  %13 = load <4 x float>, ptr addrspace(1) %12, align 16, !tbaa !21, !alias.scope !14, !noalias !22, !amdgpu.noclobber !23
  %14 = icmp eq i32 %3, 0
  br i1 %14, label %72, label %15

15:                                               ; preds = %6
  %16 = getelementptr inbounds nuw <4 x float>, ptr addrspace(3) @nbody.staged, i32 %9
  br label %17

17:                                               ; preds = %15, %25
  %18 = phi <3 x float> [ zeroinitializer, %15 ], [ %69, %25 ]
  %19 = phi i32 [ 0, %15 ], [ %26, %25 ]
  %20 = shl i32 %19, 6
  %21 = add i32 %20, %9
  %22 = zext i32 %21 to i64
  %23 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %0, i64 %22
  %24 = load <4 x float>, ptr addrspace(1) %23, align 16, !tbaa !21, !alias.scope !14, !noalias !22, !amdgpu.noclobber !23
  store <4 x float> %24, ptr addrspace(3) %16, align 16, !tbaa !21, !noalias !24
  fence syncscope("workgroup") release, !noalias !24
  tail call void @llvm.amdgcn.s.barrier(), !noalias !24
  fence syncscope("workgroup") acquire, !noalias !24
  br label %28

25:                                               ; preds = %28
  fence syncscope("workgroup") release, !noalias !24
  tail call void @llvm.amdgcn.s.barrier(), !noalias !24
  fence syncscope("workgroup") acquire, !noalias !24
  %26 = add nuw i32 %19, 1
  %27 = icmp eq i32 %26, %3
  br i1 %27, label %72, label %17

28:                                               ; preds = %28, %17
  %29 = phi <3 x float> [ %18, %17 ], [ %69, %28 ]
  %30 = phi i32 [ 0, %17 ], [ %70, %28 ]
  %31 = getelementptr inbounds nuw <4 x float>, ptr addrspace(3) @nbody.staged, i32 %30
  %32 = load <4 x float>, ptr addrspace(3) %31, align 16, !noalias !24
  %33 = fsub <4 x float> %32, %13
  %34 = shufflevector <4 x float> %33, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %35 = extractelement <4 x float> %33, i64 0
  %36 = extractelement <4 x float> %33, i64 1
  %37 = fmul float %36, %36
  %38 = tail call float @llvm.fmuladd.f32(float %35, float %35, float %37)
  %39 = extractelement <4 x float> %33, i64 2
  %40 = tail call float @llvm.fmuladd.f32(float %39, float %39, float %38)
  %41 = fadd float %5, %40
  %42 = tail call float @llvm.amdgcn.rsq.f32(float %41)
  %43 = extractelement <4 x float> %32, i64 3
  %44 = fmul float %43, %42
  %45 = fmul float %42, %44
  %46 = fmul float %42, %45
  %47 = insertelement <3 x float> poison, float %46, i64 0
  %48 = shufflevector <3 x float> %47, <3 x float> poison, <3 x i32> zeroinitializer
  %49 = tail call <3 x float> @llvm.fmuladd.v3f32(<3 x float> %34, <3 x float> %48, <3 x float> %29)
  %50 = getelementptr inbounds nuw <4 x float>, ptr addrspace(3) @nbody.staged, i32 %30
  %51 = getelementptr inbounds nuw i8, ptr addrspace(3) %50, i32 16
  %52 = load <4 x float>, ptr addrspace(3) %51, align 16, !noalias !24
  %53 = fsub <4 x float> %52, %13
  %54 = shufflevector <4 x float> %53, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %55 = extractelement <4 x float> %53, i64 0
  %56 = extractelement <4 x float> %53, i64 1
  %57 = fmul float %56, %56
  %58 = tail call float @llvm.fmuladd.f32(float %55, float %55, float %57)
  %59 = extractelement <4 x float> %53, i64 2
  %60 = tail call float @llvm.fmuladd.f32(float %59, float %59, float %58)
  %61 = fadd float %5, %60
  %62 = tail call float @llvm.amdgcn.rsq.f32(float %61)
  %63 = extractelement <4 x float> %52, i64 3
  %64 = fmul float %63, %62
  %65 = fmul float %62, %64
  %66 = fmul float %62, %65
  %67 = insertelement <3 x float> poison, float %66, i64 0
  %68 = shufflevector <3 x float> %67, <3 x float> poison, <3 x i32> zeroinitializer
  %69 = tail call <3 x float> @llvm.fmuladd.v3f32(<3 x float> %54, <3 x float> %68, <3 x float> %49)
  %70 = add nuw nsw i32 %30, 2
  %71 = icmp eq i32 %70, 64
  br i1 %71, label %25, label %28, !llvm.loop !25

72:                                               ; preds = %25, %6
  %73 = phi <3 x float> [ zeroinitializer, %6 ], [ %69, %25 ]
  %74 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %2, i64 %11
  %75 = load <4 x float>, ptr addrspace(1) %74, align 16, !tbaa !21, !alias.scope !19, !noalias !27, !amdgpu.noclobber !23
  %76 = insertelement <3 x float> poison, float %4, i64 0
  %77 = shufflevector <3 x float> %76, <3 x float> poison, <3 x i32> zeroinitializer
  %78 = fmul <3 x float> %77, %73
  %79 = shufflevector <3 x float> %78, <3 x float> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  %80 = insertelement <4 x float> %79, float 0.000000e+00, i64 3
  %81 = fadd <4 x float> %80, %75
  store <4 x float> %81, ptr addrspace(1) %74, align 16, !tbaa !21, !alias.scope !19, !noalias !27
  %82 = insertelement <4 x float> poison, float %4, i64 0
  %83 = shufflevector <4 x float> %82, <4 x float> poison, <4 x i32> zeroinitializer
  %84 = tail call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %81, <4 x float> %83, <4 x float> %13)
  %85 = getelementptr inbounds nuw <4 x float>, ptr addrspace(1) %1, i64 %11
  store <4 x float> %84, ptr addrspace(1) %85, align 16, !tbaa !21, !alias.scope !17, !noalias !28
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.amdgcn.rsq.f32(float) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <3 x float> @llvm.fmuladd.v3f32(<3 x float>, <3 x float>, <3 x float>) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <4 x float> @llvm.fmuladd.v4f32(<4 x float>, <4 x float>, <4 x float>) #2

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #3

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #4

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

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
!8 = !{i32 1, i32 1, i32 1, i32 0, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none", !"none"}
!10 = !{!"float4*", !"float4*", !"float4*", !"uint", !"float", !"float"}
!11 = !{!"float __attribute__((ext_vector_type(4)))*", !"float __attribute__((ext_vector_type(4)))*", !"float __attribute__((ext_vector_type(4)))*", !"uint", !"float", !"float"}
!12 = !{!"restrict const", !"restrict", !"restrict", !"", !"", !""}
!13 = !{i32 64, i32 1, i32 1}
!14 = !{!15}
!15 = distinct !{!15, !16, !"__clang_ocl_kern_imp_nbody: argument 0"}
!16 = distinct !{!16, !"__clang_ocl_kern_imp_nbody"}
!17 = !{!18}
!18 = distinct !{!18, !16, !"__clang_ocl_kern_imp_nbody: argument 1"}
!19 = !{!20}
!20 = distinct !{!20, !16, !"__clang_ocl_kern_imp_nbody: argument 2"}
!21 = !{!6, !6, i64 0}
!22 = !{!18, !20}
!23 = !{}
!24 = !{!15, !18, !20}
!25 = distinct !{!25, !26}
!26 = !{!"llvm.loop.unroll.disable"}
!27 = !{!15, !18}
!28 = !{!15, !20}
