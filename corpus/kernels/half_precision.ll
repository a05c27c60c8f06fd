; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "half_precision.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @dense_relu(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %1, ptr addrspace(1) noalias noundef readonly align 2 captures(none) %2, ptr addrspace(1) noalias noundef writeonly align 2 captures(none) %3, i32 noundef %4) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !13)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !16)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !18)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !20)
  %6 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %7 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %8 = getelementptr inbounds nuw i8, ptr addrspace(4) %7, i64 12
  %9 = load i16, ptr addrspace(4) %8, align 4, !range !22, !invariant.load !23, !noalias !24, !noundef !23
  %10 = zext nneg i16 %9 to i32
  %11 = mul i32 %6, %10
  %12 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %13 = add i32 %11, %12
  %14 = icmp eq i32 %4, 0
  br i1 %14, label %30, label %15

15:                                               ; preds = %5
  %16 = mul i32 %13, %4
  br label %17

17:                                               ; preds = %15, %17
  %18 = phi i32 [ 0, %15 ], [ %28, %17 ]
  %19 = phi <2 x half> [ zeroinitializer, %15 ], [ %27, %17 ]
  %20 = add i32 %18, %16
  %21 = zext i32 %20 to i64
  %22 = getelementptr inbounds nuw <2 x half>, ptr addrspace(1) %0, i64 %21
  %23 = load <2 x half>, ptr addrspace(1) %22, align 4, !tbaa !25, !alias.scope !13, !noalias !26, !amdgpu.noclobber !23
  %24 = zext i32 %18 to i64
  %25 = getelementptr inbounds nuw <2 x half>, ptr addrspace(1) %1, i64 %24
  %26 = load <2 x half>, ptr addrspace(1) %25, align 4, !tbaa !25, !alias.scope !16, !noalias !27, !amdgpu.noclobber !23
  %27 = tail call <2 x half> @llvm.fmuladd.v2f16(<2 x half> %23, <2 x half> %26, <2 x half> %19)
  %28 = add nuw i32 %18, 1
  %29 = icmp eq i32 %28, %4
  br i1 %29, label %30, label %17

30:                                               ; preds = %17, %5
  %31 = phi <2 x half> [ zeroinitializer, %5 ], [ %27, %17 ]
  %32 = extractelement <2 x half> %31, i64 0
  %33 = extractelement <2 x half> %31, i64 1
  %34 = fadd half %32, %33
  %35 = zext i32 %13 to i64
  %36 = getelementptr inbounds nuw half, ptr addrspace(1) %2, i64 %35
  %37 = load half, ptr addrspace(1) %36, align 2, !tbaa !28, !alias.scope !18, !noalias !30, !amdgpu.noclobber !23
  %38 = fadd half %34, %37
  %39 = tail call half @llvm.maxnum.f16(half %38, half 0xH0000)
  %40 = tail call half @llvm.minnum.f16(half %39, half 0xH3C00)
  %41 = getelementptr inbounds nuw half, ptr addrspace(1) %3, i64 %35
  store half %40, ptr addrspace(1) %41, align 2, !tbaa !28, !alias.scope !20, !noalias !31
  ret void
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @normalise(ptr addrspace(1) noundef align 2 captures(none) %0, i32 noundef %1, float noundef %2) local_unnamed_addr #1 !kernel_arg_addr_space !32 !kernel_arg_access_qual !33 !kernel_arg_type !34 !kernel_arg_base_type !34 !kernel_arg_type_qual !35 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %6 = getelementptr inbounds nuw i8, ptr addrspace(4) %5, i64 12
  %7 = load i16, ptr addrspace(4) %6, align 4, !range !22, !invariant.load !23, !noundef !23
  %8 = zext nneg i16 %7 to i32
  %9 = mul i32 %4, %8
  %10 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %11 = add i32 %9, %10
  %12 = mul i32 %11, %1
  %13 = zext i32 %12 to i64
  %14 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %13
  %15 = icmp eq i32 %1, 0
  br i1 %15, label %69, label %43

16:                                               ; preds = %43
  %17 = tail call float @llvm.amdgcn.rsq.f32(float %51)
  %18 = fneg half %53
  %19 = icmp eq i32 %1, 1
  br i1 %19, label %41, label %20

20:                                               ; preds = %16
  %21 = and i32 %1, -2
  %22 = insertelement <2 x float> poison, float %17, i64 0
  %23 = shufflevector <2 x float> %22, <2 x float> poison, <2 x i32> zeroinitializer
  %24 = insertelement <2 x half> poison, half %18, i64 0
  %25 = shufflevector <2 x half> %24, <2 x half> poison, <2 x i32> zeroinitializer
  br label %26

26:                                               ; preds = %26, %20
  %27 = phi i32 [ 0, %20 ], [ %37, %26 ]
  %28 = zext i32 %27 to i64
  %29 = getelementptr inbounds nuw half, ptr addrspace(1) %14, i64 %28
  %30 = load <2 x half>, ptr addrspace(1) %29, align 2, !tbaa !28
  %31 = fcmp olt <2 x half> %30, zeroinitializer
  %32 = fmul <2 x half> %30, %25
  %33 = fpext <2 x half> %30 to <2 x float>
  %34 = fmul <2 x float> %23, %33
  %35 = fptrunc <2 x float> %34 to <2 x half>
  %36 = select <2 x i1> %31, <2 x half> %32, <2 x half> %35
  store <2 x half> %36, ptr addrspace(1) %29, align 2, !tbaa !28
  %37 = add nuw i32 %27, 2
  %38 = icmp eq i32 %37, %21
  br i1 %38, label %39, label %26, !llvm.loop !36

39:                                               ; preds = %26
  %40 = icmp eq i32 %1, %21
  br i1 %40, label %69, label %41

41:                                               ; preds = %16, %39
  %42 = phi i32 [ 0, %16 ], [ %21, %39 ]
  br label %56

43:                                               ; preds = %3, %43
  %44 = phi float [ %51, %43 ], [ %2, %3 ]
  %45 = phi i32 [ %54, %43 ], [ 0, %3 ]
  %46 = phi half [ %53, %43 ], [ 0xH0000, %3 ]
  %47 = zext i32 %45 to i64
  %48 = getelementptr inbounds nuw half, ptr addrspace(1) %14, i64 %47
  %49 = load half, ptr addrspace(1) %48, align 2, !tbaa !28, !amdgpu.noclobber !23
  %50 = fpext half %49 to float
  %51 = tail call float @llvm.fmuladd.f32(float %50, float %50, float %44)
  %52 = tail call half @llvm.fabs.f16(half %49)
  %53 = tail call half @llvm.maxnum.f16(half %46, half %52)
  %54 = add nuw i32 %45, 1
  %55 = icmp eq i32 %54, %1
  br i1 %55, label %16, label %43

56:                                               ; preds = %41, %56
  %57 = phi i32 [ %67, %56 ], [ %42, %41 ]
  %58 = zext i32 %57 to i64
  %59 = getelementptr inbounds nuw half, ptr addrspace(1) %14, i64 %58
  %60 = load half, ptr addrspace(1) %59, align 2, !tbaa !28
  %61 = fcmp olt half %60, 0xH0000
  %62 = fmul half %60, %18
  %63 = fpext half %60 to float
  %64 = fmul float %17, %63
  %65 = fptrunc float %64 to half
  %66 = select i1 %61, half %62, half %65
  store half %66, ptr addrspace(1) %59, align 2, !tbaa !28
  %67 = add nuw i32 %57, 1
  %68 = icmp eq i32 %67, %1
  br i1 %68, label %69, label %56, !llvm.loop !38

69:                                               ; preds = %56, %39, %3
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <2 x half> @llvm.fmuladd.v2f16(<2 x half>, <2 x half>, <2 x half>) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare half @llvm.maxnum.f16(half, half) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare half @llvm.minnum.f16(half, half) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare half @llvm.fabs.f16(half) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.amdgcn.rsq.f32(float) #3

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #4

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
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
!8 = !{i32 1, i32 1, i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none"}
!10 = !{!"half2*", !"half2*", !"half*", !"half*", !"uint"}
!11 = !{!"half __attribute__((ext_vector_type(2)))*", !"half __attribute__((ext_vector_type(2)))*", !"half*", !"half*", !"uint"}
!12 = !{!"restrict const", !"restrict const", !"restrict const", !"restrict", !""}
!13 = !{!14}
!14 = distinct !{!14, !15, !"__clang_ocl_kern_imp_dense_relu: argument 0"}
!15 = distinct !{!15, !"__clang_ocl_kern_imp_dense_relu"}
!16 = !{!17}
!17 = distinct !{!17, !15, !"__clang_ocl_kern_imp_dense_relu: argument 1"}
!18 = !{!19}
!19 = distinct !{!19, !15, !"__clang_ocl_kern_imp_dense_relu: argument 2"}
!20 = !{!21}
!21 = distinct !{!21, !15, !"__clang_ocl_kern_imp_dense_relu: argument 3"}
!22 = !{i16 1, i16 1025}
!23 = !{}
!24 = !{!14, !17, !19, !21}
!25 = !{!6, !6, i64 0}
!26 = !{!17, !19, !21}
!27 = !{!14, !19, !21}
!28 = !{!29, !29, i64 0}
!29 = !{!"half", !6, i64 0}
!30 = !{!14, !17, !21}
!31 = !{!14, !17, !19}
!32 = !{i32 1, i32 0, i32 0}
!33 = !{!"none", !"none", !"none"}
!34 = !{!"half*", !"uint", !"float"}
!35 = !{!"", !"", !""}
!36 = distinct !{!36, !37}
!37 = !{!"llvm.loop.isvectorized", i32 1}
!38 = distinct !{!38, !39, !37}
!39 = !{!"llvm.loop.unroll.runtime.disable"}
