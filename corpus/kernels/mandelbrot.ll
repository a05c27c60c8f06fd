; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "mandelbrot.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: write)
define protected amdgpu_kernel void @mandelbrot(ptr addrspace(1) noundef writeonly align 2 captures(none) %0, i32 noundef %1, float noundef %2, float noundef %3, float noundef %4, i32 noundef %5, i32 noundef %6) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 {
  %8 = icmp eq i32 %6, 0
  %9 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  br i1 %8, label %10, label %15

10:                                               ; preds = %7
  %11 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %12 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %13 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %14 = tail call i32 @llvm.amdgcn.workitem.id.x()
  br label %62

15:                                               ; preds = %7
  %16 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %17 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 12
  %18 = load i16, ptr addrspace(4) %17, align 4, !range !12, !invariant.load !13, !noundef !13
  %19 = zext nneg i16 %18 to i32
  %20 = mul i32 %16, %19
  %21 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %22 = add i32 %20, %21
  %23 = uitofp i32 %22 to float
  %24 = uitofp i32 %6 to float
  %25 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %26 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 14
  %27 = load i16, ptr addrspace(4) %26, align 2, !range !12, !invariant.load !13, !noundef !13
  %28 = zext nneg i16 %27 to i32
  %29 = mul i32 %25, %28
  %30 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %31 = add i32 %29, %30
  %32 = uitofp i32 %31 to float
  %33 = tail call float @llvm.fmuladd.f32(float %4, float %32, float %3)
  %34 = icmp eq i32 %5, 0
  br label %35

35:                                               ; preds = %15, %57
  %36 = phi i32 [ 0, %15 ], [ %59, %57 ]
  %37 = phi i32 [ 0, %15 ], [ %60, %57 ]
  %38 = uitofp i32 %37 to float
  %39 = fdiv float %38, %24, !fpmath !14
  %40 = fadd float %39, %23
  %41 = tail call float @llvm.fmuladd.f32(float %4, float %40, float %2)
  br i1 %34, label %57, label %42

42:                                               ; preds = %35, %50
  %43 = phi i32 [ %55, %50 ], [ 0, %35 ]
  %44 = phi float [ %52, %50 ], [ 0.000000e+00, %35 ]
  %45 = phi float [ %54, %50 ], [ 0.000000e+00, %35 ]
  %46 = fmul float %45, %45
  %47 = fmul float %44, %44
  %48 = fadd float %46, %47
  %49 = fcmp ule float %48, 4.000000e+00
  br i1 %49, label %50, label %57

50:                                               ; preds = %42
  %51 = fmul float %45, 2.000000e+00
  %52 = tail call float @llvm.fmuladd.f32(float %51, float %44, float %33)
  %53 = fsub float %46, %47
  %54 = fadd float %41, %53
  %55 = add nuw i32 %43, 1
  %56 = icmp eq i32 %55, %5
  br i1 %56, label %57, label %42

57:                                               ; preds = %50, %42, %35
  %58 = phi i32 [ 0, %35 ], [ %5, %50 ], [ %43, %42 ]
  %59 = add i32 %58, %36
  %60 = add nuw i32 %37, 1
  %61 = icmp eq i32 %60, %6
  br i1 %61, label %62, label %35

62:                                               ; preds = %57, %10
  %63 = phi i32 [ %14, %10 ], [ %21, %57 ]
  %64 = phi i32 [ %13, %10 ], [ %16, %57 ]
  %65 = phi i32 [ %12, %10 ], [ %30, %57 ]
  %66 = phi i32 [ %11, %10 ], [ %25, %57 ]
  %67 = phi i32 [ 0, %10 ], [ %59, %57 ]
  %68 = udiv i32 %67, %6
  %69 = trunc i32 %68 to i16
  %70 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 14
  %71 = load i16, ptr addrspace(4) %70, align 2, !range !12, !invariant.load !13, !noundef !13
  %72 = zext nneg i16 %71 to i32
  %73 = mul i32 %66, %72
  %74 = add i32 %73, %65
  %75 = mul i32 %74, %1
  %76 = getelementptr inbounds nuw i8, ptr addrspace(4) %9, i64 12
  %77 = load i16, ptr addrspace(4) %76, align 4, !range !12, !invariant.load !13, !noundef !13
  %78 = zext nneg i16 %77 to i32
  %79 = mul i32 %64, %78
  %80 = add i32 %79, %63
  %81 = add i32 %80, %75
  %82 = zext i32 %81 to i64
  %83 = getelementptr inbounds nuw i16, ptr addrspace(1) %0, i64 %82
  store i16 %69, ptr addrspace(1) %83, align 2, !tbaa !15
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: write) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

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
!8 = !{i32 1, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none", !"none", !"none"}
!10 = !{!"ushort*", !"uint", !"float", !"float", !"float", !"uint", !"uint"}
!11 = !{!"", !"", !"", !"", !"", !"", !""}
!12 = !{i16 1, i16 1025}
!13 = !{}
!14 = !{float 2.500000e+00}
!15 = !{!16, !16, i64 0}
!16 = !{!"short", !6, i64 0}
