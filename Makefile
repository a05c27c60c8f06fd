PYTHON ?= python3
VENV ?= .venv
CLANG ?= clang-22
BIN := $(VENV)/bin

.PHONY: demo test lint kernels

# Checks the corpus, then shows the wave that breaks a rewrite made by llc-22. That `verify` exits
# with 1 is the point, so any other status fails the target.
SHOWN := corpus/founding/sdwa-move-out-of-loop
demo: $(VENV)/.installed
	$(BIN)/waveproof batch corpus
	$(BIN)/waveproof verify $(SHOWN)/before.mir $(SHOWN)/after.mir --mcpu gfx900; test $$? -eq 1

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q verifier
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q verifier
	touch $@ $(VENV)/.installed

# Compiles corpus/kernels/*.cl again. A kernel's `// features:` line unlocks the builtins it uses;
# the attribute is then removed, so that llc's -mcpu alone decides the target.
kernels:
	set -e; cd corpus/kernels; for source in *.cl; do \
	  features=$$(sed -n 's|^// features:||p' $$source | sed 's/ / -Xclang -target-feature -Xclang /g'); \
	  ir=$$($(CLANG) --target=amdgcn-amd-amdhsa -nogpulib -cl-std=CL2.0 -O2 -fno-ident \
	    -mllvm -amdgpu-internalize-symbols \
	    $$features -S -emit-llvm $$source -o -); \
	  { sed -n '1s|^//|;|p' $$source; \
	    printf '%s\n' "$$ir" | sed -e '/^; ModuleID/d' -e 's/ "target-features"="[^"]*"//'; \
	  } > $${source%.cl}.ll; \
	done
