import shutil

import pytest


@pytest.fixture(autouse=True)
def _assembler():
    if not shutil.which("llvm-mc-22"):
        pytest.skip("needs llvm-mc-22")
