; mcpu: gfx1100
source_filename = "wmma.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: convergent nofree norecurse nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @wmma(ptr addrspace(1) noundef readonly align 32 captures(none) %0, ptr addrspace(1) noundef readonly align 32 captures(none) %1, ptr addrspace(1) noundef writeonly align 32 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 !reqd_work_group_size !13 {
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = icmp eq i32 %3, 0
  br i1 %6, label %22, label %7

7:                                                ; preds = %4
  %8 = and i32 %5, 15
  br label %9

9:                                                ; preds = %7, %9
  %10 = phi i32 [ 0, %7 ], [ %20, %9 ]
  %11 = phi <8 x float> [ zeroinitializer, %7 ], [ %19, %9 ]
  %12 = shl i32 %10, 4
  %13 = or disjoint i32 %12, %8
  %14 = zext i32 %13 to i64
  %15 = getelementptr inbounds nuw <16 x half>, ptr addrspace(1) %0, i64 %14
  %16 = load <16 x half>, ptr addrspace(1) %15, align 32, !tbaa !14, !amdgpu.noclobber !15
  %17 = getelementptr inbounds nuw <16 x half>, ptr addrspace(1) %1, i64 %14
  %18 = load <16 x half>, ptr addrspace(1) %17, align 32, !tbaa !14, !amdgpu.noclobber !15
  %19 = tail call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(<16 x half> %16, <16 x half> %18, <8 x float> %11)
  %20 = add nuw i32 %10, 1
  %21 = icmp eq i32 %20, %3
  br i1 %21, label %22, label %9

22:                                               ; preds = %9, %4
  %23 = phi <8 x float> [ zeroinitializer, %4 ], [ %19, %9 ]
  %24 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %25 = shl i32 %24, 5
  %26 = add i32 %25, %5
  %27 = zext i32 %26 to i64
  %28 = getelementptr inbounds nuw <8 x float>, ptr addrspace(1) %2, i64 %27
  store <8 x float> %23, ptr addrspace(1) %28, align 32, !tbaa !14
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent mustprogress nocallback nocreateundeforpoison nofree nounwind willreturn memory(none)
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(<16 x half>, <16 x half>, <8 x float>) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

attributes #0 = { convergent nofree norecurse nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="32,32" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nocreateundeforpoison nofree nounwind willreturn memory(none) }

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
!8 = !{i32 1, i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"half16*", !"half16*", !"float8*", !"uint"}
!11 = !{!"half __attribute__((ext_vector_type(16)))*", !"half __attribute__((ext_vector_type(16)))*", !"float __attribute__((ext_vector_type(8)))*", !"uint"}
!12 = !{!"const", !"const", !"", !""}
!13 = !{i32 32, i32 1, i32 1}
!14 = !{!6, !6, i64 0}
!15 = !{}
