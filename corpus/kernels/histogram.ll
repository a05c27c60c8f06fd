; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "histogram.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@histogram.own = internal addrspace(3) global [256 x i32] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @histogram(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef align 4 captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = icmp samesign ult i32 %5, 256
  br i1 %6, label %12, label %7

7:                                                ; preds = %12, %4
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %9 = shl i32 %8, 6
  %10 = add i32 %9, %5
  %11 = icmp ult i32 %10, %2
  br i1 %11, label %18, label %17

12:                                               ; preds = %4, %12
  %13 = phi i32 [ %15, %12 ], [ %5, %4 ]
  %14 = getelementptr inbounds nuw i32, ptr addrspace(3) @histogram.own, i32 %13
  store i32 0, ptr addrspace(3) %14, align 4, !tbaa !4
  %15 = add nuw nsw i32 %13, 64
  %16 = icmp samesign ult i32 %13, 192
  br i1 %16, label %12, label %7

17:                                               ; preds = %18, %7
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %6, label %39, label %51

18:                                               ; preds = %7, %18
  %19 = phi i32 [ %37, %18 ], [ %10, %7 ]
  %20 = zext i32 %19 to i64
  %21 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %20
  %22 = load i32, ptr addrspace(1) %21, align 4, !tbaa !4, !amdgpu.noclobber !13
  %23 = and i32 %22, 255
  %24 = getelementptr inbounds nuw i32, ptr addrspace(3) @histogram.own, i32 %23
  %25 = atomicrmw add ptr addrspace(3) %24, i32 1 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !13, !amdgpu.no.remote.memory !13
  %26 = lshr i32 %22, 8
  %27 = and i32 %26, 255
  %28 = getelementptr inbounds nuw i32, ptr addrspace(3) @histogram.own, i32 %27
  %29 = atomicrmw add ptr addrspace(3) %28, i32 1 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !13, !amdgpu.no.remote.memory !13
  %30 = lshr i32 %22, 16
  %31 = and i32 %30, 255
  %32 = getelementptr inbounds nuw i32, ptr addrspace(3) @histogram.own, i32 %31
  %33 = atomicrmw add ptr addrspace(3) %32, i32 1 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !13, !amdgpu.no.remote.memory !13
  %34 = lshr i32 %22, 24
  %35 = getelementptr inbounds nuw i32, ptr addrspace(3) @histogram.own, i32 %34
  %36 = atomicrmw add ptr addrspace(3) %35, i32 1 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !13, !amdgpu.no.remote.memory !13
  %37 = add i32 %19, %3
  %38 = icmp ult i32 %37, %2
  br i1 %38, label %18, label %17

39:                                               ; preds = %17, %48
  %40 = phi i32 [ %49, %48 ], [ %5, %17 ]
  %41 = getelementptr inbounds nuw i32, ptr addrspace(3) @histogram.own, i32 %40
  %42 = load i32, ptr addrspace(3) %41, align 4, !tbaa !4
  %43 = icmp eq i32 %42, 0
  br i1 %43, label %48, label %44

44:                                               ; preds = %39
  %45 = zext nneg i32 %40 to i64
  %46 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %45
  %47 = atomicrmw add ptr addrspace(1) %46, i32 %42 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !13, !amdgpu.no.remote.memory !13
  br label %48

48:                                               ; preds = %44, %39
  %49 = add nuw nsw i32 %40, 64
  %50 = icmp samesign ult i32 %40, 192
  br i1 %50, label %39, label %51, !llvm.loop !14

51:                                               ; preds = %48, %17
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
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
!8 = !{i32 1, i32 1, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"uint*", !"uint*", !"uint", !"uint"}
!11 = !{!"const", !"", !"", !""}
!12 = !{i32 64, i32 1, i32 1}
!13 = !{}
!14 = distinct !{!14, !15}
!15 = !{!"llvm.loop.unroll.disable"}
