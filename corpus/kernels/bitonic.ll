; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "bitonic.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@bitonic.own = internal unnamed_addr addrspace(3) global [256 x i64] undef, align 8

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @bitonic(ptr addrspace(1) noundef align 8 captures(none) %0, i32 noundef %1) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %3 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %6 = getelementptr inbounds nuw i8, ptr addrspace(4) %5, i64 12
  %7 = load i16, ptr addrspace(4) %6, align 4, !range !12, !invariant.load !13, !noundef !13
  %8 = zext nneg i16 %7 to i32
  %9 = mul i32 %4, %8
  %10 = add i32 %9, %3
  %11 = zext i32 %10 to i64
  %12 = getelementptr inbounds nuw i64, ptr addrspace(1) %0, i64 %11
  %13 = load i64, ptr addrspace(1) %12, align 8, !tbaa !14, !amdgpu.noclobber !13
  %14 = getelementptr inbounds nuw i64, ptr addrspace(3) @bitonic.own, i32 %3
  store i64 %13, ptr addrspace(3) %14, align 8, !tbaa !14
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %15 = icmp ult i32 %1, 2
  br i1 %15, label %40, label %16

16:                                               ; preds = %2, %23
  %17 = phi i32 [ %24, %23 ], [ 2, %2 ]
  %18 = icmp eq i32 %17, 0
  br i1 %18, label %23, label %19

19:                                               ; preds = %16
  %20 = lshr exact i32 %17, 1
  %21 = and i32 %17, %3
  %22 = icmp ne i32 %21, 0
  br label %26

23:                                               ; preds = %37, %16
  %24 = shl i32 %17, 1
  %25 = icmp ugt i32 %24, %1
  br i1 %25, label %40, label %16

26:                                               ; preds = %19, %37
  %27 = phi i32 [ %20, %19 ], [ %38, %37 ]
  %28 = xor i32 %27, %3
  %29 = icmp samesign ugt i32 %28, %3
  br i1 %29, label %30, label %37

30:                                               ; preds = %26
  %31 = load i64, ptr addrspace(3) %14, align 8, !tbaa !14
  %32 = getelementptr inbounds nuw i64, ptr addrspace(3) @bitonic.own, i32 %28
  %33 = load i64, ptr addrspace(3) %32, align 8, !tbaa !14
  %34 = icmp ugt i64 %31, %33
  %35 = xor i1 %22, %34
  br i1 %35, label %36, label %37

36:                                               ; preds = %30
  store i64 %33, ptr addrspace(3) %14, align 8, !tbaa !14
  store i64 %31, ptr addrspace(3) %32, align 8, !tbaa !14
  br label %37

37:                                               ; preds = %36, %30, %26
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %38 = lshr i32 %27, 1
  %39 = icmp eq i32 %38, 0
  br i1 %39, label %23, label %26

40:                                               ; preds = %23, %2
  %41 = load i64, ptr addrspace(3) %14, align 8, !tbaa !14
  store i64 %41, ptr addrspace(1) %12, align 8, !tbaa !14
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #1

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nofree nounwind willreturn }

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
!8 = !{i32 1, i32 0}
!9 = !{!"none", !"none"}
!10 = !{!"ulong*", !"uint"}
!11 = !{!"", !""}
!12 = !{i16 1, i16 1025}
!13 = !{}
!14 = !{!15, !15, i64 0}
!15 = !{!"long", !6, i64 0}
