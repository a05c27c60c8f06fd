; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "hash_table.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @insert(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef align 4 captures(none) %1, ptr addrspace(1) noundef align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %7 = getelementptr inbounds nuw i8, ptr addrspace(4) %6, i64 12
  %8 = load i16, ptr addrspace(4) %7, align 4, !range !12, !invariant.load !13, !noundef !13
  %9 = zext nneg i16 %8 to i32
  %10 = mul i32 %5, %9
  %11 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %12 = add i32 %10, %11
  %13 = zext i32 %12 to i64
  %14 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %13
  %15 = load i32, ptr addrspace(1) %14, align 4, !tbaa !4, !amdgpu.noclobber !13
  %16 = zext i32 %15 to i64
  %17 = lshr i64 %16, 31
  %18 = xor i64 %17, %16
  %19 = mul i64 %18, -7046029254386353131
  %20 = lshr i64 %19, 32
  %21 = trunc nuw i64 %20 to i32
  %22 = urem i32 %21, %3
  br label %23

23:                                               ; preds = %4, %33
  %24 = phi i32 [ %22, %4 ], [ %36, %33 ]
  %25 = phi i32 [ 0, %4 ], [ %37, %33 ]
  %26 = zext i32 %24 to i64
  %27 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %26
  %28 = cmpxchg ptr addrspace(1) %27, i32 0, i32 %15 seq_cst seq_cst, align 4
  %29 = extractvalue { i32, i1 } %28, 1
  %30 = extractvalue { i32, i1 } %28, 0
  %31 = icmp eq i32 %30, %15
  %32 = select i1 %29, i1 true, i1 %31
  br i1 %32, label %41, label %33

33:                                               ; preds = %23
  %34 = add i32 %24, 1
  %35 = icmp eq i32 %34, %3
  %36 = select i1 %35, i32 0, i32 %34
  %37 = add nuw i32 %25, 1
  %38 = icmp eq i32 %37, %3
  br i1 %38, label %39, label %23

39:                                               ; preds = %33
  %40 = atomicrmw add ptr addrspace(1) %2, i32 1 syncscope("agent-one-as") monotonic, align 4, !amdgpu.no.fine.grained.memory !13, !amdgpu.no.remote.memory !13
  br label %41

41:                                               ; preds = %23, %39
  ret void
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @search(ptr addrspace(1) noundef readonly align 8 captures(none) %0, ptr addrspace(1) noundef readonly align 8 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #1 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !14 !kernel_arg_base_type !14 !kernel_arg_type_qual !15 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %7 = getelementptr inbounds nuw i8, ptr addrspace(4) %6, i64 12
  %8 = load i16, ptr addrspace(4) %7, align 4, !range !12, !invariant.load !13, !noundef !13
  %9 = zext nneg i16 %8 to i32
  %10 = mul i32 %5, %9
  %11 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %12 = add i32 %10, %11
  %13 = zext i32 %12 to i64
  %14 = getelementptr inbounds nuw i64, ptr addrspace(1) %1, i64 %13
  %15 = load i64, ptr addrspace(1) %14, align 8, !tbaa !16, !amdgpu.noclobber !13
  %16 = add nsw i32 %3, -1
  br label %17

17:                                               ; preds = %35, %4
  %18 = phi i32 [ %16, %4 ], [ %36, %35 ]
  %19 = phi i32 [ -1, %4 ], [ %37, %35 ]
  %20 = phi i32 [ 0, %4 ], [ %38, %35 ]
  %21 = icmp sgt i32 %20, %18
  br i1 %21, label %39, label %22

22:                                               ; preds = %17
  %23 = add nuw nsw i32 %20, %18
  %24 = lshr i32 %23, 1
  %25 = zext nneg i32 %24 to i64
  %26 = getelementptr inbounds nuw i64, ptr addrspace(1) %0, i64 %25
  %27 = load i64, ptr addrspace(1) %26, align 8, !tbaa !16, !amdgpu.noclobber !13
  %28 = icmp eq i64 %27, %15
  br i1 %28, label %35, label %29

29:                                               ; preds = %22
  %30 = icmp slt i64 %27, %15
  %31 = add nuw nsw i32 %24, 1
  %32 = select i1 %30, i32 %31, i32 %20
  %33 = add nsw i32 %24, -1
  %34 = select i1 %30, i32 %18, i32 %33
  br label %35

35:                                               ; preds = %29, %22
  %36 = phi i32 [ %34, %29 ], [ %18, %22 ]
  %37 = phi i32 [ %19, %29 ], [ %24, %22 ]
  %38 = phi i32 [ %32, %29 ], [ %20, %22 ]
  br i1 %28, label %39, label %17

39:                                               ; preds = %17, %35
  %40 = phi i32 [ %37, %35 ], [ %19, %17 ]
  %41 = getelementptr inbounds nuw i32, ptr addrspace(1) %2, i64 %13
  store i32 %40, ptr addrspace(1) %41, align 4, !tbaa !4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

attributes #0 = { nofree norecurse nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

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
!10 = !{!"uint*", !"uint*", !"uint*", !"uint"}
!11 = !{!"const", !"", !"", !""}
!12 = !{i16 1, i16 1025}
!13 = !{}
!14 = !{!"long*", !"long*", !"int*", !"int"}
!15 = !{!"const", !"const", !"", !""}
!16 = !{!17, !17, i64 0}
!17 = !{!"long", !6, i64 0}
