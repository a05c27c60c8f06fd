// Prints what one build of LLVM knows about AMDGPU, as one JSON array a line.
//
// Only installed headers are used, so target-specific enums come out as numbers and calibrate.py
// names them. Two private functions are reached by their mangled names, which the build passes as
// NAMED_OPERAND and PSEUDO_TO_MC where the libraries export them. Compile with
// -fno-access-control: before LLVM 18 the processor and feature lists have no accessor.
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Target/TargetOptions.h"
#include <csignal>
#include <set>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

using namespace llvm;

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTarget();
extern "C" void LLVMInitializeAMDGPUTargetMC();
#ifdef NAMED_OPERAND
int16_t namedOperand(unsigned Opcode, unsigned Name) asm(NAMED_OPERAND);
#endif
#ifdef PSEUDO_TO_MC
int pseudoToMC(const TargetInstrInfo *, int Opcode) asm(PSEUDO_TO_MC);
#endif

// Prints `[a,b,...]` for as long as it lives.
struct List {
  const char *Separator = "", *End;
  List(const char *Kind) : End("]\n") { outs() << "[", text(Kind); }
  List(List &Parent) : End("]") { Parent.next() << "["; }
  ~List() { outs() << End; }
  raw_ostream &next() { return outs() << std::exchange(Separator, ","); }
  void text(StringRef Text) { next() << '"' << Text << '"'; }
  void number(int64_t Number) { next() << Number; }
};

// A member up to LLVM 22, a method after it.
template <class T> auto keyOf(const T &Entry, int) -> decltype(StringRef(Entry.key())) {
  return Entry.key();
}
template <class T> StringRef keyOf(const T &Entry, long) { return Entry.Key; }

static void features(List &Row, const MCSubtargetInfo &ST, const FeatureBitset &Bits) {
  List Names(Row);
  for (const auto &Feature : ST.ProcFeatures)
    if (Bits[Feature.Value])
      Names.text(keyOf(Feature, 0));
}

static unsigned hardwareMode(const MCSubtargetInfo &ST) {
#if LLVM_VERSION_MAJOR >= 22
  return ST.getHwMode(MCSubtargetInfo::HwMode_RegInfo);
#else
  return 0;
#endif
}

static int operandClass(const MCInstrInfo &II, const MCOperandInfo &Operand, unsigned Mode) {
#if LLVM_VERSION_MAJOR >= 22
  return II.getOpRegClassID(Operand, Mode);
#else
  return Operand.isLookupPtrRegClass() ? -1 : Operand.RegClass;
#endif
}

// How many operand names may be asked for. Only a build with assertions says, by aborting. In the
// others a number past the end yields a neighbour's entry, which calibration never gives a name.
static unsigned countNames() {
#ifdef NAMED_OPERAND
  static volatile unsigned Name;
  if (fork() == 0) {
    close(STDERR_FILENO);
    signal(SIGABRT, [](int) { _exit(Name); });
    for (Name = 0; Name < 255; Name = Name + 1)
      namedOperand(0, Name);
    _exit(Name);
  }
  int Status = 0;
  wait(&Status);
  return WIFEXITED(Status) ? WEXITSTATUS(Status) : 0;
#else
  return 0;
#endif
}

static void registers(const TargetRegisterInfo &RI) {
  {
    List Row("registers");
    for (unsigned Reg = 0; Reg < RI.getNumRegs(); ++Reg)
      Row.text(RI.getName(Reg));
  }
  for (unsigned Id = 0; Id < RI.getNumRegClasses(); ++Id) {
    const auto *Class = RI.getRegClass(Id);
    List Row("class");
    Row.text(RI.getRegClassName(Class));
    Row.number(RI.getRegSizeInBits(*Class));
    Row.number(Class->isAllocatable());
    List Members(Row);
    for (unsigned Reg : *Class)
      Members.number(Reg);
  }
  for (unsigned Index = 1; Index < RI.getNumSubRegIndices(); ++Index) {
    List Row("subregister");
    Row.text(RI.getSubRegIndexName(Index));
    Row.number(RI.getSubRegIdxOffset(Index));
    Row.number(RI.getSubRegIdxSize(Index));
    Row.next() << RI.getSubRegIndexLaneMask(Index).getAsInteger();
  }
  for (unsigned Id = 0; Id < RI.getRegMasks().size(); ++Id) {
    List Row("mask");
    Row.text(RI.getRegMaskNames()[Id]);
    List Kept(Row);
    for (unsigned Reg = 0; Reg < RI.getNumRegs(); ++Reg)
      if (RI.getRegMasks()[Id][Reg / 32] >> Reg % 32 & 1)
        Kept.number(Reg);
  }
}

static void flags(List &Row, const MCInstrDesc &Desc) {
  List Names(Row);
#define FLAG(Name) if (Desc.getFlags() >> MCID::Name & 1) Names.text(#Name);
  FLAG(PreISelOpcode) FLAG(Variadic) FLAG(Pseudo) FLAG(Meta) FLAG(Return) FLAG(Call) FLAG(Barrier)
  FLAG(Terminator) FLAG(Branch) FLAG(IndirectBranch) FLAG(Compare) FLAG(MoveImm) FLAG(MoveReg)
  FLAG(Select) FLAG(MayLoad) FLAG(MayStore) FLAG(MayRaiseFPException) FLAG(NotDuplicable)
  FLAG(UnmodeledSideEffects) FLAG(Commutable) FLAG(ConvertibleTo3Addr) FLAG(UsesCustomInserter)
  FLAG(HasPostISelHook) FLAG(Rematerializable) FLAG(CheapAsAMove) FLAG(Convergent) FLAG(Add)
  FLAG(Trap) FLAG(VariadicOpsAreDefs)
}

static void implicitRegisters(List &Row, const MCInstrDesc &Desc) {
#if LLVM_VERSION_MAJOR >= 16
  ArrayRef<MCPhysReg> Defs = Desc.implicit_defs(), Uses = Desc.implicit_uses();
#else
  ArrayRef<MCPhysReg> Defs(Desc.ImplicitDefs, Desc.getNumImplicitDefs());
  ArrayRef<MCPhysReg> Uses(Desc.ImplicitUses, Desc.getNumImplicitUses());
#endif
  for (ArrayRef<MCPhysReg> Group : {Defs, Uses}) {
    List Registers(Row);
    for (unsigned Reg : Group)
      Registers.number(Reg);
  }
}

static void opcode(const MCInstrInfo &II, unsigned Opcode, unsigned Names, unsigned Modes) {
  const MCInstrDesc &Desc = II.get(Opcode);
  std::vector<int> NameOf(Desc.getNumOperands(), -1);
#ifdef NAMED_OPERAND
  for (unsigned Name = Names; Name-- > 0;)
    if (unsigned Index = namedOperand(Opcode, Name); Index < NameOf.size())
      NameOf[Index] = Name;
#endif
  List Row("opcode");
  Row.text(II.getName(Opcode));
  Row.number(Desc.getNumDefs());
  flags(Row, Desc);
  Row.next() << Desc.TSFlags;
  implicitRegisters(Row, Desc);
  List Operands(Row);
  unsigned Index = 0;
  for (const MCOperandInfo &Info : Desc.operands()) {
    List Operand(Operands);
    Operand.number(NameOf[Index]);
    Operand.number(Info.OperandType);
    Operand.number(Desc.getOperandConstraint(Index, MCOI::TIED_TO));
    Operand.number(Desc.getOperandConstraint(Index++, MCOI::EARLY_CLOBBER) != -1);
    for (unsigned Mode = 0; Mode < Modes; ++Mode)
      Operand.number(operandClass(II, Info, Mode));
  }
}

// One digit an opcode: 0 it has no encoding here, 1 it has one, 2 LLVM's map does not list it.
// Each pseudo that has one goes into `Lowered`, with the opcode of that encoding.
static std::string encodings(const TargetInstrInfo &II, std::set<std::pair<int, int>> &Lowered) {
  std::string Digits;
#ifdef PSEUDO_TO_MC
  for (int Opcode = 0; Opcode < int(II.getNumOpcodes()); ++Opcode) {
    int Real = pseudoToMC(&II, Opcode);
    Digits += Real < 0 ? '0' : Real != Opcode ? '1' : '2';
    if (Digits.back() == '1')
      Lowered.emplace(Opcode, Real);
  }
#endif
  return Digits;
}

// From LLVM 23 the triple names the processor: gfx90a is amdgpu9.0a, gfx10-3-generic amdgpu10.3.
static bool triplesNameProcessors() { return Triple("amdgpu9.00").getArch() != Triple::UnknownArch; }

static auto tripleFor(StringRef Processor) {
  std::string Arch = "amdgcn";
  if (triplesNameProcessors() && Processor.consume_front("gfx")) {
    auto [Major, Minor] = Processor.consume_back("-generic")
                              ? Processor.split('-')
                              : std::pair(Processor.drop_back(2), Processor.take_back(2));
    std::string Named = ("amdgpu" + Major + (Minor.empty() ? "" : ".") + Minor).str();
    if (Triple(Named).getSubArch() != Triple::NoSubArch)
      Arch = Named;
  }
#if LLVM_VERSION_MAJOR >= 21
  return Triple(Arch + "-amd-amdhsa");
#else
  return Arch + "-amd-amdhsa";
#endif
}

int main() {
  unsigned Names = countNames(), Modes = 1;
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  std::string Error;
  const Target *AMDGPU = TargetRegistry::lookupTarget(tripleFor("gfx900"), Error);
  if (!AMDGPU)
    return errs() << Error << "\n", 1;
  LLVMContext Context;
  Module M("", Context);
  auto *Type = FunctionType::get(Type::getVoidTy(Context), false);
  Function *F = Function::Create(Type, Function::ExternalLinkage, "f", M);
  auto subtarget = [&](StringRef Processor, StringRef Features) -> const TargetSubtargetInfo & {
    auto *Machine = AMDGPU->createTargetMachine(tripleFor(Processor), Processor, Features, {}, {});
    return *Machine->getSubtargetImpl(*F);
  };

  const TargetSubtargetInfo &Any = subtarget("gfx900", "");
  {
    List Row("llvm");
    Row.text(LLVM_VERSION_STRING);
    Row.number(MCOI::OPERAND_FIRST_TARGET);
  }
  for (const auto &Feature : Any.ProcFeatures) {
    List Row("feature");
    Row.text(keyOf(Feature, 0));
    features(Row, Any, Feature.Implies.getAsBitset());
  }
  std::set<std::pair<int, int>> Lowered;
  for (const auto &Processor : Any.ProcDesc) {
    StringRef Name = keyOf(Processor, 0);
    if (triplesNameProcessors() && Name.take_front(3) != "gfx")
      continue;
    const TargetSubtargetInfo &ST = subtarget(Name, "");
    List Row("processor");
    Row.text(Name);
    features(Row, ST, ST.getFeatureBits());
    Row.text(encodings(*ST.getInstrInfo(), Lowered));
    bool Only32 = Name.take_front(6) == "gfx125" || Name.take_front(7) == "gfx12-5";
    bool BothWaves = Name.take_front(4) == "gfx1" && !Only32;
    for (StringRef Wave : {"+wavefrontsize32", "+wavefrontsize64"}) {
      unsigned Mode = hardwareMode(BothWaves ? subtarget(Name, Wave) : ST);
      Row.number(Mode);
      Modes = std::max(Modes, Mode + 1);
    }
  }
  for (auto [Pseudo, Real] : Lowered) {
    List Row("lowered");
    Row.number(Pseudo);
    Row.number(Real);
  }
  registers(*Any.getRegisterInfo());
  for (unsigned Opcode = 0; Opcode < Any.getInstrInfo()->getNumOpcodes(); ++Opcode)
    opcode(*Any.getInstrInfo(), Opcode, Names, Modes);
}
