; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "bytecode.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define protected amdgpu_kernel void @interpret(ptr addrspace(1) noundef readonly align 1 captures(none) %0, ptr addrspace(1) noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %6 = getelementptr inbounds nuw i8, ptr addrspace(4) %5, i64 12
  %7 = load i16, ptr addrspace(4) %6, align 4, !range !12, !invariant.load !13, !noundef !13
  %8 = zext nneg i16 %7 to i32
  %9 = mul i32 %4, %8
  %10 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %11 = add i32 %9, %10
  %12 = zext i32 %11 to i64
  %13 = getelementptr inbounds nuw i32, ptr addrspace(1) %1, i64 %12
  %14 = load i32, ptr addrspace(1) %13, align 4, !tbaa !4, !amdgpu.noclobber !13
  %15 = zext i32 %14 to i64
  %16 = getelementptr inbounds nuw i8, ptr addrspace(1) %0, i64 %15
  %17 = load i8, ptr addrspace(1) %16, align 1, !tbaa !14, !amdgpu.noclobber !13
  %18 = icmp eq i8 %17, 0
  br i1 %18, label %60, label %19

19:                                               ; preds = %3, %49
  %20 = phi i8 [ %56, %49 ], [ %17, %3 ]
  %21 = phi <8 x i32> [ %52, %49 ], [ zeroinitializer, %3 ]
  %22 = phi i32 [ %53, %49 ], [ %14, %3 ]
  %23 = phi i32 [ %50, %49 ], [ 0, %3 ]
  %24 = zext i8 %20 to i32
  %25 = and i32 %24, 7
  switch i32 %25, label %47 [
    i32 1, label %26
    i32 2, label %32
    i32 3, label %40
  ]

26:                                               ; preds = %19
  %27 = ashr i8 %20, 3
  %28 = sext i8 %27 to i32
  %29 = add i32 %23, 1
  %30 = and i32 %29, 7
  %31 = insertelement <8 x i32> %21, i32 %28, i32 %30
  br label %49

32:                                               ; preds = %19
  %33 = add i32 %23, -1
  %34 = and i32 %23, 7
  %35 = extractelement <8 x i32> %21, i32 %34
  %36 = and i32 %33, 7
  %37 = extractelement <8 x i32> %21, i32 %36
  %38 = add nsw i32 %37, %35
  %39 = insertelement <8 x i32> %21, i32 %38, i32 %36
  br label %49

40:                                               ; preds = %19
  %41 = and i32 %23, 7
  %42 = extractelement <8 x i32> %21, i32 %41
  %43 = icmp sgt i32 %42, 0
  %44 = lshr i32 %24, 3
  %45 = select i1 %43, i32 %44, i32 0
  %46 = add i32 %45, %22
  br label %49

47:                                               ; preds = %19
  %48 = add i32 %23, -1
  br label %49

49:                                               ; preds = %40, %47, %32, %26
  %50 = phi i32 [ %48, %47 ], [ %29, %26 ], [ %33, %32 ], [ %23, %40 ]
  %51 = phi i32 [ %22, %47 ], [ %22, %26 ], [ %22, %32 ], [ %46, %40 ]
  %52 = phi <8 x i32> [ %21, %47 ], [ %31, %26 ], [ %39, %32 ], [ %21, %40 ]
  %53 = add i32 %51, 1
  %54 = zext i32 %53 to i64
  %55 = getelementptr inbounds nuw i8, ptr addrspace(1) %0, i64 %54
  %56 = load i8, ptr addrspace(1) %55, align 1, !tbaa !14, !amdgpu.noclobber !13
  %57 = icmp eq i8 %56, 0
  br i1 %57, label %58, label %19

58:                                               ; preds = %49
  %59 = and i32 %50, 7
  br label %60

60:                                               ; preds = %58, %3
  %61 = phi i32 [ 0, %3 ], [ %59, %58 ]
  %62 = phi <8 x i32> [ zeroinitializer, %3 ], [ %52, %58 ]
  %63 = extractelement <8 x i32> %62, i32 %61
  %64 = getelementptr inbounds nuw i32, ptr addrspace(1) %2, i64 %12
  store i32 %63, ptr addrspace(1) %64, align 4, !tbaa !4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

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
!8 = !{i32 1, i32 1, i32 1}
!9 = !{!"none", !"none", !"none"}
!10 = !{!"uchar*", !"uint*", !"int*"}
!11 = !{!"const", !"const", !""}
!12 = !{i16 1, i16 1025}
!13 = !{}
!14 = !{!6, !6, i64 0}
