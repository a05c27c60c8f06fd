; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "private_calls.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr @median_of], section "llvm.metadata"

; Function Attrs: nofree noinline norecurse nosync nounwind memory(argmem: readwrite)
define internal fastcc void @insertion_sort(ptr addrspace(5) noundef captures(none) %0, i32 noundef %1) unnamed_addr #0 {
  %3 = icmp ugt i32 %1, 1
  br i1 %3, label %5, label %4

4:                                                ; preds = %18, %2
  ret void

5:                                                ; preds = %2, %18
  %6 = phi i32 [ %21, %18 ], [ 1, %2 ]
  %7 = getelementptr inbounds nuw i32, ptr addrspace(5) %0, i32 %6
  %8 = load i32, ptr addrspace(5) %7, align 4, !tbaa !4
  br label %9

9:                                                ; preds = %5, %15
  %10 = phi i32 [ %16, %15 ], [ %6, %5 ]
  %11 = getelementptr i32, ptr addrspace(5) %0, i32 %10
  %12 = getelementptr i8, ptr addrspace(5) %11, i32 -4
  %13 = load i32, ptr addrspace(5) %12, align 4, !tbaa !4
  %14 = icmp sgt i32 %13, %8
  br i1 %14, label %15, label %18

15:                                               ; preds = %9
  store i32 %13, ptr addrspace(5) %11, align 4, !tbaa !4
  %16 = add i32 %10, -1
  %17 = icmp eq i32 %16, 0
  br i1 %17, label %18, label %9

18:                                               ; preds = %9, %15
  %19 = phi i32 [ %10, %9 ], [ 0, %15 ]
  %20 = getelementptr inbounds nuw i32, ptr addrspace(5) %0, i32 %19
  store i32 %8, ptr addrspace(5) %20, align 4, !tbaa !4
  %21 = add nuw i32 %6, 1
  %22 = icmp eq i32 %21, %1
  br i1 %22, label %4, label %5
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p5(ptr addrspace(5) captures(none)) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p5(ptr addrspace(5) captures(none)) #1

; Function Attrs: nofree noinline norecurse nosync nounwind memory(argmem: read)
define internal i32 @median_of(ptr addrspace(1) noundef readonly captures(none) %0, i32 noundef %1) #2 {
  %3 = alloca [32 x i32], align 4, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %3) #6
  %4 = icmp eq i32 %1, 0
  br i1 %4, label %5, label %9

5:                                                ; preds = %9, %2
  call fastcc void @insertion_sort(ptr addrspace(5) noundef %3, i32 noundef %1) #6
  %6 = lshr i32 %1, 1
  %7 = getelementptr inbounds nuw i32, ptr addrspace(5) %3, i32 %6
  %8 = load i32, ptr addrspace(5) %7, align 4, !tbaa !4
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %3) #6
  ret i32 %8

9:                                                ; preds = %2, %9
  %10 = phi i32 [ %15, %9 ], [ 0, %2 ]
  %11 = zext i32 %10 to i64
  %12 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %11
  %13 = load i32, ptr addrspace(1) %12, align 4, !tbaa !4
  %14 = getelementptr inbounds nuw i32, ptr addrspace(5) %3, i32 %10
  store i32 %13, ptr addrspace(5) %14, align 4, !tbaa !4
  %15 = add nuw i32 %10, 1
  %16 = icmp eq i32 %15, %1
  br i1 %16, label %5, label %9
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @median_filter(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #3 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %7 = getelementptr inbounds nuw i8, ptr addrspace(4) %6, i64 12
  %8 = load i16, ptr addrspace(4) %7, align 4, !range !12, !invariant.load !13, !noundef !13
  %9 = zext nneg i16 %8 to i32
  %10 = mul i32 %5, %9
  %11 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %12 = add i32 %10, %11
  %13 = add i32 %12, %3
  %14 = icmp ugt i32 %13, %2
  br i1 %14, label %23, label %15

15:                                               ; preds = %4
  %16 = zext i32 %12 to i64
  %17 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %16
  %18 = tail call i32 @llvm.umin.i32(i32 %3, i32 32)
  %19 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %16
  %20 = tail call i32 @median_of(ptr addrspace(1) noundef %19, i32 noundef %18) #6
  %21 = load i32, ptr addrspace(1) %19, align 4, !tbaa !4, !amdgpu.noclobber !13
  %22 = sub nsw i32 %20, %21
  store i32 %22, ptr addrspace(1) %17, align 4, !tbaa !4
  br label %23

23:                                               ; preds = %4, %15
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #4

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.umin.i32(i32, i32) #5

attributes #0 = { nofree noinline norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nofree noinline norecurse nosync nounwind memory(argmem: read) "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #3 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #4 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #6 = { nounwind }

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
!10 = !{!"int*", !"int*", !"uint", !"uint"}
!11 = !{!"const", !"", !"", !""}
!12 = !{i16 1, i16 1025}
!13 = !{}
