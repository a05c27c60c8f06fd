; mcpu: gfx90a gfx942 gfx950
source_filename = "mfma.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @mfma_f32(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3, i32 noundef %4) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = and i32 %6, 15
  %8 = lshr i32 %6, 4
  %9 = icmp eq i32 %3, 0
  br i1 %9, label %13, label %10

10:                                               ; preds = %5
  %11 = mul i32 %3, %7
  %12 = add i32 %11, %8
  br label %39

13:                                               ; preds = %39, %5
  %14 = phi <4 x float> [ zeroinitializer, %5 ], [ %52, %39 ]
  %15 = shl nuw nsw i32 %8, 2
  %16 = extractelement <4 x float> %14, i64 0
  %17 = mul i32 %15, %4
  %18 = add i32 %17, %7
  %19 = zext i32 %18 to i64
  %20 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %19
  store float %16, ptr addrspace(1) %20, align 4, !tbaa !13
  %21 = extractelement <4 x float> %14, i64 1
  %22 = or disjoint i32 %15, 1
  %23 = mul i32 %22, %4
  %24 = add i32 %23, %7
  %25 = zext i32 %24 to i64
  %26 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %25
  store float %21, ptr addrspace(1) %26, align 4, !tbaa !13
  %27 = extractelement <4 x float> %14, i64 2
  %28 = or disjoint i32 %15, 2
  %29 = mul i32 %28, %4
  %30 = add i32 %29, %7
  %31 = zext i32 %30 to i64
  %32 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %31
  store float %27, ptr addrspace(1) %32, align 4, !tbaa !13
  %33 = extractelement <4 x float> %14, i64 3
  %34 = or disjoint i32 %15, 3
  %35 = mul i32 %34, %4
  %36 = add i32 %35, %7
  %37 = zext i32 %36 to i64
  %38 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %37
  store float %33, ptr addrspace(1) %38, align 4, !tbaa !13
  ret void

39:                                               ; preds = %10, %39
  %40 = phi i32 [ 0, %10 ], [ %53, %39 ]
  %41 = phi <4 x float> [ zeroinitializer, %10 ], [ %52, %39 ]
  %42 = add i32 %12, %40
  %43 = zext i32 %42 to i64
  %44 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %43
  %45 = load float, ptr addrspace(1) %44, align 4, !tbaa !13, !amdgpu.noclobber !15
  %46 = add i32 %40, %8
  %47 = mul i32 %46, %4
  %48 = add i32 %47, %7
  %49 = zext i32 %48 to i64
  %50 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %49
  %51 = load float, ptr addrspace(1) %50, align 4, !tbaa !13, !amdgpu.noclobber !15
  %52 = tail call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %45, float %51, <4 x float> %41, i32 0, i32 0, i32 0)
  %53 = add i32 %40, 4
  %54 = icmp ult i32 %53, %3
  br i1 %54, label %39, label %13
}

; Function Attrs: convergent nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @mfma_f16(ptr addrspace(1) noundef readonly align 8 captures(none) %0, ptr addrspace(1) noundef readonly align 8 captures(none) %1, ptr addrspace(1) noundef align 64 captures(none) %2, i32 noundef %3, i32 noundef %4) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !16 !kernel_arg_base_type !17 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = icmp eq i32 %3, 0
  br i1 %7, label %40, label %8

8:                                                ; preds = %5
  %9 = icmp eq i32 %4, 0
  br label %10

10:                                               ; preds = %8, %19
  %11 = phi i32 [ 0, %8 ], [ %21, %19 ]
  %12 = shl i32 %11, 6
  %13 = add i32 %12, %6
  %14 = zext i32 %13 to i64
  %15 = getelementptr inbounds nuw <16 x float>, ptr addrspace(1) %2, i64 %14
  %16 = load <16 x float>, ptr addrspace(1) %15, align 64, !tbaa !18
  br i1 %9, label %19, label %17

17:                                               ; preds = %10
  %18 = mul i32 %11, %4
  br label %23

19:                                               ; preds = %23, %10
  %20 = phi <16 x float> [ %16, %10 ], [ %37, %23 ]
  store <16 x float> %20, ptr addrspace(1) %15, align 64, !tbaa !18
  %21 = add nuw i32 %11, 1
  %22 = icmp eq i32 %21, %3
  br i1 %22, label %40, label %10

23:                                               ; preds = %17, %23
  %24 = phi i32 [ 0, %17 ], [ %38, %23 ]
  %25 = phi <16 x float> [ %16, %17 ], [ %37, %23 ]
  %26 = add i32 %24, %18
  %27 = shl i32 %26, 6
  %28 = add i32 %27, %6
  %29 = zext i32 %28 to i64
  %30 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %0, i64 %29
  %31 = load <4 x half>, ptr addrspace(1) %30, align 8, !tbaa !18
  %32 = shl i32 %24, 6
  %33 = add i32 %32, %6
  %34 = zext i32 %33 to i64
  %35 = getelementptr inbounds nuw <4 x half>, ptr addrspace(1) %1, i64 %34
  %36 = load <4 x half>, ptr addrspace(1) %35, align 8, !tbaa !18
  %37 = tail call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %31, <4 x half> %36, <16 x float> %25, i32 0, i32 0, i32 0)
  %38 = add nuw i32 %24, 1
  %39 = icmp eq i32 %38, %4
  br i1 %39, label %19, label %23

40:                                               ; preds = %19, %5
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float, float, <4 x float>, i32 immarg, i32 immarg, i32 immarg) #2

; Function Attrs: convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half>, <4 x half>, <16 x float>, i32 immarg, i32 immarg, i32 immarg) #2

attributes #0 = { convergent nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none) }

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
!8 = !{i32 1, i32 1, i32 1, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"float*", !"uint", !"uint"}
!11 = !{!"const", !"const", !"", !"", !""}
!12 = !{i32 64, i32 1, i32 1}
!13 = !{!14, !14, i64 0}
!14 = !{!"float", !6, i64 0}
!15 = !{}
!16 = !{!"half4*", !"half4*", !"float16*", !"uint", !"uint"}
!17 = !{!"half __attribute__((ext_vector_type(4)))*", !"half __attribute__((ext_vector_type(4)))*", !"float __attribute__((ext_vector_type(16)))*", !"uint", !"uint"}
!18 = !{!6, !6, i64 0}
