"""Pass names. Everything else uses the spelling of llc's `-run-pass`."""

from __future__ import annotations

import re

# `-run-pass` name: the new pass manager's class (less `Pass`), then its `-passes` name if other.
_SPELLINGS = {
    "amdgpu-insert-delay-alu": "AMDGPUInsertDelayAlu",
    "amdgpu-isel": "AMDGPUISelDAGToDAG SelectionDAGISel",
    "amdgpu-lower-vgpr-encoding": "AMDGPULowerVGPREncoding",
    "amdgpu-mark-last-scratch-load": "AMDGPUMarkLastScratchLoad",
    "amdgpu-nsa-reassign": "GCNNSAReassign",
    "amdgpu-pre-ra-long-branch-reg": "GCNPreRALongBranchReg",
    "amdgpu-pre-ra-optimizations": "GCNPreRAOptimizations",
    "amdgpu-preload-kern-arg-prolog": "AMDGPUPreloadKernArgProlog",
    "amdgpu-prepare-agpr-alloc": "AMDGPUPrepareAGPRAlloc",
    "amdgpu-reserve-wwm-regs": "AMDGPUReserveWWMRegs",
    "amdgpu-rewrite-agpr-copy-mfma": "AMDGPURewriteAGPRCopyMFMA",
    "amdgpu-set-wave-priority": "AMDGPUSetWavePriority",
    "amdgpu-wait-sgpr-hazards": "AMDGPUWaitSGPRHazards",
    "block-placement": "MachineBlockPlacement",
    "branch-folder": "BranchFolder",
    "branch-relaxation": "BranchRelaxation",
    "dead-mi-elimination": "DeadMachineInstructionElim",
    "detect-dead-lanes": "DetectDeadLanes",
    "early-ifcvt": "EarlyIfConverter",
    "early-machinelicm": "EarlyMachineLICM",
    "early-tailduplication": "EarlyTailDuplicate",
    "finalize-isel": "FinalizeISel",
    "gcn-create-vopd": "GCNCreateVOPD",
    "gcn-dpp-combine": "GCNDPPCombine",
    "greedy": "RAGreedy",
    "init-undef": "InitUndef",
    "instruction-select": "InstructionSelect",
    "irtranslator": "IRTranslator",
    "legalizer": "Legalizer",
    "livedebugvalues": "LiveDebugValues live-debug-values",
    "liveintervals": "LiveIntervalsAnalysis live-intervals",
    "livevars": "LiveVariablesAnalysis live-vars",
    "localstackalloc": "LocalStackSlotAllocation",
    "machine-cp": "MachineCopyPropagation",
    "machine-cse": "MachineCSE",
    "machine-latecleanup": "MachineLateInstrsCleanup",
    "machine-scheduler": "MachineScheduler",
    "machine-sink": "MachineSinking",
    "machinelicm": "MachineLICM",
    "opt-phis": "OptimizePHIs",
    "peephole-opt": "PeepholeOptimizer",
    "phi-node-elimination": "PHIElimination",
    "post-RA-hazard-rec": "PostRAHazardRecognizer",
    "post-RA-sched": "PostRAScheduler",
    "postmisched": "PostMachineScheduler",
    "postra-machine-sink": "PostRAMachineSinking",
    "postrapseudos": "ExpandPostRAPseudos post-ra-pseudos",
    "processimpdefs": "ProcessImplicitDefs process-imp-defs",
    "prologepilog": "PrologEpilogInserter prolog-epilog",
    "reg-usage-propagation": "RegUsageInfoPropagation",
    "regallocfast": "RegAllocFast",
    "regbankselect": "RegBankSelect",
    "register-coalescer": "RegisterCoalescer",
    "remove-loads-into-fake-uses": "RemoveLoadsIntoFakeUses",
    "removeredundantdebugvalues": "RemoveRedundantDebugValues remove-redundant-debug-values",
    "rename-independent-subregs": "RenameIndependentSubregs",
    "rewrite-partial-reg-uses": "GCNRewritePartialRegUses amdgpu-rewrite-partial-reg-uses",
    "shrink-wrap": "ShrinkWrap",
    "si-fix-sgpr-copies": "SIFixSGPRCopies",
    "si-fix-vgpr-copies": "SIFixVGPRCopies",
    "si-fold-operands": "SIFoldOperands",
    "si-form-memory-clauses": "SIFormMemoryClauses",
    "si-i1-copies": "SILowerI1Copies",
    "si-insert-hard-clauses": "SIInsertHardClauses",
    "si-insert-waitcnts": "SIInsertWaitcnts",
    "si-late-branch-lowering": "SILateBranchLowering",
    "si-load-store-opt": "SILoadStoreOptimizer",
    "si-lower-control-flow": "SILowerControlFlow",
    "si-lower-sgpr-spills": "SILowerSGPRSpills",
    "si-lower-wwm-copies": "SILowerWWMCopies",
    "si-memory-legalizer": "SIMemoryLegalizer",
    "si-mode-register": "SIModeRegister",
    "si-opt-vgpr-liverange": "SIOptimizeVGPRLiveRange",
    "si-optimize-exec-masking": "SIOptimizeExecMasking",
    "si-optimize-exec-masking-pre-ra": "SIOptimizeExecMaskingPreRA",
    "si-peephole-sdwa": "SIPeepholeSDWA",
    "si-post-ra-bundler": "SIPostRABundler",
    "si-pre-allocate-wwm-regs": "SIPreAllocateWWMRegs",
    "si-pre-emit-peephole": "SIPreEmitPeephole",
    "si-shrink-instructions": "SIShrinkInstructions",
    "si-wqm": "SIWholeQuadMode",
    "stack-coloring": "StackColoring",
    "stack-slot-coloring": "StackSlotColoring",
    "tailduplication": "TailDuplicate",
    "twoaddressinstruction": "TwoAddressInstruction two-address-instruction",
    "unreachable-mbb-elimination": "UnreachableMachineBlockElim",
    "virtregrewriter": "VirtRegRewriter virt-reg-rewriter",
}
_CANONICAL = {other: name for name, others in _SPELLINGS.items() for other in others.split()}
_PIPELINE = re.compile(rb"^Pass Arguments: (.*)", re.MULTILINE)
_IDLE = ("verify", "lcssa-verification", "DummyCGSCCPass", "barrier")  # they never change IR
_REQUIRE = re.compile(r"(?:require|RequireAnalysisPass)<(?:llvm::)?([\w-]+)")

GLOBAL_ISEL = frozenset(
    {
        "irtranslator",
        "amdgpu-prelegalizer-combiner",
        "localizer",
        "legalizer",
        "amdgpu-postlegalizer-combiner",
        "amdgpu-global-isel-divergence-lowering",
        "amdgpu-regbankselect",
        "amdgpu-regbanklegalize",
        "regbankselect",
        "amdgpu-regbank-combiner",
        "instruction-select",
        "resetmachinefunction",
    }
)
FIRST_SELECTORS = ("amdgpu-isel", "irtranslator")  # they read IR
FIRST_IR_PASS = "pre-isel-intrinsic-lowering"
# The structurizer prints only its region, so its result is seen before the pass that follows it.
AFTER_STRUCTURIZER = "amdgpu-annotate-uniform"
ALLOCATORS = frozenset({"greedy", "regallocfast", "regallocbasic"})
FRAME_LOWERING = "prologepilog"
# Passes that can be wrong by doing nothing, so each is a stage even if it changes nothing.
SYNCHRONIZING = (
    "si-memory-legalizer",
    "si-insert-waitcnts",
    "post-RA-hazard-rec",
    "amdgpu-wait-sgpr-hazards",
)
OBLIGED = frozenset({FRAME_LOWERING, *SYNCHRONIZING})
RUN_ONCE = frozenset(
    {"amdgpu-isel", "phi-node-elimination", "twoaddressinstruction", FRAME_LOWERING}
)
# Passes that no AMDGPU pipeline runs before frame lowering.
AFTER_FRAME_LOWERING = frozenset(
    {
        "machine-latecleanup",
        "branch-folder",
        "tailduplication",
        "postrapseudos",
        "si-post-ra-bundler",
        "postmisched",
        "block-placement",
        "gcn-create-vopd",
        "si-memory-legalizer",
        "si-insert-waitcnts",
    }
)


def canonical(name: str) -> str:
    """`SIFoldOperandsPass` gives `si-fold-operands`. A name that we do not know is kept."""
    required = _REQUIRE.match(name)
    bare = required[1] if required else name.removeprefix("llvm::").partition("<")[0]
    return _CANONICAL.get(bare.removesuffix("Pass"), bare)


def listed(log: bytes) -> tuple[list[str], list[str]]:
    """What `-debug-pass=Arguments` lists before instruction selection, and from there on."""
    early: dict[str, None] = {}
    late: dict[str, None] = {}
    for line in _PIPELINE.findall(log):
        passes = [word[1:] for word in line.decode(errors="replace").split()]
        start = next((n for n, name in enumerate(passes) if selects(name)), len(passes))
        early |= dict.fromkeys(passes[:start])
        late |= dict.fromkeys(passes[start:])
    return [name for name in early if name and name not in _IDLE], list(late)


def selects(name: str) -> bool:
    """Is this part of instruction selection, for any target?"""
    return name in GLOBAL_ISEL or (name.endswith("-isel") and name != "finalize-isel")
