; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "scan.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@scan.tree = internal unnamed_addr addrspace(3) global [512 x i32] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @scan(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef writeonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %7 = mul i32 %3, %6
  %8 = shl nuw nsw i32 %5, 1
  %9 = add i32 %7, %8
  %10 = zext i32 %9 to i64
  %11 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %10
  %12 = load i32, ptr addrspace(1) %11, align 4, !tbaa !4, !amdgpu.noclobber !12
  %13 = getelementptr inbounds nuw i32, ptr addrspace(3) @scan.tree, i32 %8
  store i32 %12, ptr addrspace(3) %13, align 4, !tbaa !4
  %14 = add i32 %9, 1
  %15 = zext i32 %14 to i64
  %16 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %15
  %17 = load i32, ptr addrspace(1) %16, align 4, !tbaa !4, !amdgpu.noclobber !12
  %18 = or disjoint i32 %8, 1
  %19 = getelementptr inbounds nuw i32, ptr addrspace(3) @scan.tree, i32 %18
  store i32 %17, ptr addrspace(3) %19, align 4, !tbaa !4
  %20 = lshr i32 %3, 1
  %21 = icmp eq i32 %20, 0
  br i1 %21, label %24, label %22

22:                                               ; preds = %4
  %23 = add nuw nsw i32 %8, 2
  br label %27

24:                                               ; preds = %41, %4
  %25 = phi i32 [ 1, %4 ], [ %42, %41 ]
  %26 = icmp eq i32 %5, 0
  br i1 %26, label %45, label %51

27:                                               ; preds = %22, %41
  %28 = phi i32 [ %20, %22 ], [ %43, %41 ]
  %29 = phi i32 [ 1, %22 ], [ %42, %41 ]
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %30 = icmp samesign ult i32 %5, %28
  br i1 %30, label %31, label %41

31:                                               ; preds = %27
  %32 = mul i32 %29, %18
  %33 = getelementptr i32, ptr addrspace(3) @scan.tree, i32 %32
  %34 = getelementptr i8, ptr addrspace(3) %33, i32 -4
  %35 = load i32, ptr addrspace(3) %34, align 4, !tbaa !4
  %36 = mul i32 %29, %23
  %37 = getelementptr i32, ptr addrspace(3) @scan.tree, i32 %36
  %38 = getelementptr i8, ptr addrspace(3) %37, i32 -4
  %39 = load i32, ptr addrspace(3) %38, align 4, !tbaa !4
  %40 = add i32 %39, %35
  store i32 %40, ptr addrspace(3) %38, align 4, !tbaa !4
  br label %41

41:                                               ; preds = %31, %27
  %42 = shl i32 %29, 1
  %43 = lshr i32 %28, 1
  %44 = icmp eq i32 %43, 0
  br i1 %44, label %24, label %27

45:                                               ; preds = %24
  %46 = zext i32 %6 to i64
  %47 = getelementptr inbounds nuw i32, ptr addrspace(1) %2, i64 %46
  %48 = getelementptr i32, ptr addrspace(3) @scan.tree, i32 %3
  %49 = getelementptr i8, ptr addrspace(3) %48, i32 -4
  %50 = load i32, ptr addrspace(3) %49, align 4, !tbaa !4
  store i32 %50, ptr addrspace(1) %47, align 4, !tbaa !4
  store i32 0, ptr addrspace(3) %49, align 4, !tbaa !4
  br label %51

51:                                               ; preds = %45, %24
  %52 = icmp ugt i32 %3, 1
  br i1 %52, label %53, label %69

53:                                               ; preds = %51, %66
  %54 = phi i32 [ %56, %66 ], [ %25, %51 ]
  %55 = phi i32 [ %67, %66 ], [ 1, %51 ]
  %56 = lshr i32 %54, 1
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %57 = icmp ult i32 %5, %55
  br i1 %57, label %58, label %66

58:                                               ; preds = %53
  %59 = mul i32 %56, %18
  %60 = getelementptr i32, ptr addrspace(3) @scan.tree, i32 %59
  %61 = getelementptr i8, ptr addrspace(3) %60, i32 -4
  %62 = load i32, ptr addrspace(3) %61, align 4, !tbaa !4
  %63 = getelementptr i32, ptr addrspace(3) %61, i32 %56
  %64 = load i32, ptr addrspace(3) %63, align 4, !tbaa !4
  store i32 %64, ptr addrspace(3) %61, align 4, !tbaa !4
  %65 = add i32 %64, %62
  store i32 %65, ptr addrspace(3) %63, align 4, !tbaa !4
  br label %66

66:                                               ; preds = %58, %53
  %67 = shl i32 %55, 1
  %68 = icmp ult i32 %67, %3
  br i1 %68, label %53, label %69

69:                                               ; preds = %66, %51
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %70 = load i32, ptr addrspace(3) %13, align 4, !tbaa !4
  %71 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %10
  store i32 %70, ptr addrspace(1) %71, align 4, !tbaa !4
  %72 = load i32, ptr addrspace(3) %19, align 4, !tbaa !4
  %73 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %15
  store i32 %72, ptr addrspace(1) %73, align 4, !tbaa !4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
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
!8 = !{i32 1, i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"uint*", !"uint*", !"uint*", !"uint"}
!11 = !{!"const", !"", !"", !""}
!12 = !{}
