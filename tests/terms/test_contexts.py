"""A term belongs to the context that made it, and is equal to nothing in another."""

import subprocess
import sys

IMPORT_ALL = """
import importlib, pkgutil, verifier
from verifier.terms import node
context = node.TermContext(64)
context.activate()
known = set(context.terms.values())
for module in pkgutil.walk_packages(verifier.__path__, "verifier."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
print([node.show(x, 2) for x in context.terms.values() if x not in known])
"""


def test_no_module_makes_a_term_as_it_is_imported():
    ran = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("[]\n", "")
