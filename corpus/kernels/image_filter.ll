; mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
source_filename = "image_filter.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @convolve(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, ptr addrspace(4) noundef readonly align 2 captures(none) %2, i32 noundef %3, i32 noundef %4, i32 noundef %5) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !11 !kernel_arg_type_qual !12 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !13)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !16)
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %8 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %9 = getelementptr inbounds nuw i8, ptr addrspace(4) %8, i64 12
  %10 = load i16, ptr addrspace(4) %9, align 4, !range !18, !invariant.load !19, !noalias !20, !noundef !19
  %11 = zext nneg i16 %10 to i32
  %12 = mul i32 %7, %11
  %13 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %14 = add i32 %12, %13
  %15 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %16 = getelementptr inbounds nuw i8, ptr addrspace(4) %8, i64 14
  %17 = load i16, ptr addrspace(4) %16, align 2, !range !18, !invariant.load !19, !noalias !20, !noundef !19
  %18 = zext nneg i16 %17 to i32
  %19 = mul i32 %15, %18
  %20 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %21 = add i32 %19, %20
  %22 = icmp slt i32 %14, %3
  %23 = icmp slt i32 %21, %4
  %24 = select i1 %22, i1 %23, i1 false
  br i1 %24, label %25, label %79

25:                                               ; preds = %6
  %26 = sub nsw i32 0, %5
  %27 = icmp slt i32 %5, 0
  br i1 %27, label %48, label %28

28:                                               ; preds = %25
  %29 = add nsw i32 %4, -1
  %30 = add nsw i32 %3, -1
  %31 = shl nuw nsw i32 %5, 1
  %32 = or disjoint i32 %31, 1
  br label %33

33:                                               ; preds = %28, %54
  %34 = phi <4 x i32> [ zeroinitializer, %28 ], [ %76, %54 ]
  %35 = phi i32 [ %26, %28 ], [ %55, %54 ]
  %36 = add nsw i32 %35, %21
  %37 = tail call i32 @llvm.smax.i32(i32 %36, i32 0)
  %38 = tail call i32 @llvm.smin.i32(i32 %37, i32 %29)
  %39 = mul nsw i32 %38, %3
  %40 = add nsw i32 %35, %5
  %41 = mul nsw i32 %40, %32
  %42 = add i32 %41, %5
  br label %57

43:                                               ; preds = %54
  %44 = ashr <4 x i32> %76, splat (i32 8)
  %45 = tail call <4 x i32> @llvm.smax.v4i32(<4 x i32> %44, <4 x i32> zeroinitializer)
  %46 = tail call <4 x i32> @llvm.umin.v4i32(<4 x i32> %45, <4 x i32> splat (i32 255))
  %47 = trunc nuw <4 x i32> %46 to <4 x i8>
  br label %48

48:                                               ; preds = %43, %25
  %49 = phi <4 x i8> [ zeroinitializer, %25 ], [ %47, %43 ]
  %50 = mul nsw i32 %21, %3
  %51 = add nsw i32 %50, %14
  %52 = sext i32 %51 to i64
  %53 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %1, i64 %52
  store <4 x i8> %49, ptr addrspace(1) %53, align 4, !tbaa !21, !alias.scope !16, !noalias !13
  br label %79

54:                                               ; preds = %57
  %55 = add i32 %35, 1
  %56 = icmp eq i32 %35, %5
  br i1 %56, label %43, label %33

57:                                               ; preds = %33, %57
  %58 = phi <4 x i32> [ %34, %33 ], [ %76, %57 ]
  %59 = phi i32 [ %26, %33 ], [ %77, %57 ]
  %60 = add nsw i32 %59, %14
  %61 = tail call i32 @llvm.smax.i32(i32 %60, i32 0)
  %62 = tail call i32 @llvm.smin.i32(i32 %61, i32 %30)
  %63 = add nsw i32 %62, %39
  %64 = sext i32 %63 to i64
  %65 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %0, i64 %64
  %66 = load <4 x i8>, ptr addrspace(1) %65, align 4, !tbaa !21, !alias.scope !13, !noalias !16, !amdgpu.noclobber !19
  %67 = add i32 %42, %59
  %68 = sext i32 %67 to i64
  %69 = getelementptr inbounds i16, ptr addrspace(4) %2, i64 %68
  %70 = load i16, ptr addrspace(4) %69, align 2, !tbaa !22, !noalias !20, !amdgpu.noclobber !19
  %71 = sext i16 %70 to i32
  %72 = zext <4 x i8> %66 to <4 x i32>
  %73 = insertelement <4 x i32> poison, i32 %71, i64 0
  %74 = shufflevector <4 x i32> %73, <4 x i32> poison, <4 x i32> zeroinitializer
  %75 = mul <4 x i32> %74, %72
  %76 = add <4 x i32> %75, %58
  %77 = add i32 %59, 1
  %78 = icmp eq i32 %59, %5
  br i1 %78, label %54, label %57

79:                                               ; preds = %6, %48
  ret void
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected amdgpu_kernel void @blend(ptr addrspace(1) noundef readonly align 4 captures(none) %0, ptr addrspace(1) noundef align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 1 captures(none) %2) local_unnamed_addr #1 !kernel_arg_addr_space !24 !kernel_arg_access_qual !25 !kernel_arg_type !26 !kernel_arg_base_type !27 !kernel_arg_type_qual !28 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = tail call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %6 = getelementptr inbounds nuw i8, ptr addrspace(4) %5, i64 12
  %7 = load i16, ptr addrspace(4) %6, align 4, !range !18, !invariant.load !19, !noundef !19
  %8 = zext nneg i16 %7 to i32
  %9 = mul i32 %4, %8
  %10 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %11 = add i32 %9, %10
  %12 = zext i32 %11 to i64
  %13 = getelementptr inbounds nuw <4 x i8>, ptr addrspace(1) %0, i64 %12
  %14 = load <4 x i8>, ptr addrspace(1) %13, align 4, !tbaa !21, !amdgpu.noclobber !19
  %15 = zext <4 x i8> %14 to <4 x i16>
  %16 = getelementptr inbounds nuw <4 x i8>, ptr addrspace(1) %1, i64 %12
  %17 = load <4 x i8>, ptr addrspace(1) %16, align 4, !tbaa !21, !amdgpu.noclobber !19
  %18 = zext <4 x i8> %17 to <4 x i16>
  %19 = extractelement <4 x i16> %15, i64 3
  %20 = shufflevector <4 x i16> %15, <4 x i16> poison, <4 x i32> <i32 3, i32 3, i32 3, i32 3>
  %21 = mul nuw <4 x i16> %20, %15
  %22 = xor i16 %19, 255
  %23 = insertelement <4 x i16> poison, i16 %22, i64 0
  %24 = shufflevector <4 x i16> %23, <4 x i16> poison, <4 x i32> zeroinitializer
  %25 = mul nuw <4 x i16> %24, %18
  %26 = add <4 x i16> %25, %21
  %27 = lshr <4 x i16> %26, splat (i16 8)
  %28 = trunc nuw <4 x i16> %27 to <4 x i8>
  store <4 x i8> %28, ptr addrspace(1) %16, align 4, !tbaa !21
  %29 = extractelement <4 x i16> %27, i64 0
  %30 = mul nuw nsw i16 %29, 77
  %31 = extractelement <4 x i16> %27, i64 1
  %32 = mul nuw i16 %31, 150
  %33 = add i16 %30, %32
  %34 = extractelement <4 x i16> %27, i64 2
  %35 = mul nuw nsw i16 %34, 29
  %36 = add i16 %33, %35
  %37 = lshr i16 %36, 8
  %38 = trunc nuw i16 %37 to i8
  %39 = getelementptr inbounds nuw i8, ptr addrspace(1) %2, i64 %12
  store i8 %38, ptr addrspace(1) %39, align 1, !tbaa !21
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smax.i32(i32, i32) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smin.i32(i32, i32) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <4 x i32> @llvm.smax.v4i32(<4 x i32>, <4 x i32>) #3

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #4

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <4 x i32> @llvm.umin.v4i32(<4 x i32>, <4 x i32>) #5

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #1 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }
attributes #5 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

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
!8 = !{i32 1, i32 1, i32 2, i32 0, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none", !"none", !"none"}
!10 = !{!"uchar4*", !"uchar4*", !"short*", !"int", !"int", !"int"}
!11 = !{!"uchar __attribute__((ext_vector_type(4)))*", !"uchar __attribute__((ext_vector_type(4)))*", !"short*", !"int", !"int", !"int"}
!12 = !{!"restrict const", !"restrict", !"const", !"", !"", !""}
!13 = !{!14}
!14 = distinct !{!14, !15, !"__clang_ocl_kern_imp_convolve: argument 0"}
!15 = distinct !{!15, !"__clang_ocl_kern_imp_convolve"}
!16 = !{!17}
!17 = distinct !{!17, !15, !"__clang_ocl_kern_imp_convolve: argument 1"}
!18 = !{i16 1, i16 1025}
!19 = !{}
!20 = !{!14, !17}
!21 = !{!6, !6, i64 0}
!22 = !{!23, !23, i64 0}
!23 = !{!"short", !6, i64 0}
!24 = !{i32 1, i32 1, i32 1}
!25 = !{!"none", !"none", !"none"}
!26 = !{!"uchar4*", !"uchar4*", !"uchar*"}
!27 = !{!"uchar __attribute__((ext_vector_type(4)))*", !"uchar __attribute__((ext_vector_type(4)))*", !"uchar*"}
!28 = !{!"const", !"", !""}
