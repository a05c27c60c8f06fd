"""The interface of whichever waveproof is imported, as data by which to compare two versions."""

import enum
import inspect

import typer.main

import verifier
from verifier.cli.app import app

WRONG = "inputs/wrong/before.mir inputs/wrong/after.mir --mcpu=gfx900 -j0"
# Each runs in a folder that holds `inputs`, `baseline.json`, and what those before it wrote.
DOCUMENTS = {
    "verify": f"verify {WRONG} --dump=waves",
    "replay": "replay waves/body-gfx900.json",
    "reduce": f"reduce {WRONG} --out=reduced",
    "lint": "lint inputs/illegal/after.mir missing.mir --mcpu=gfx900",
    "passes": "passes inputs/shrink.mir --mcpu=gfx900 --pass=si-shrink-instructions -j0",
    "batch": "batch inputs --baseline=baseline.json -j0",
    "propose": "propose remat inputs/wrong/before.mir --mcpu=gfx900 --guard=remat -j0",
    "hunt": "hunt --pass=si-shrink-instructions --count=1 --mcpu=gfx900 -j0",
    "error": "verify missing.mir missing.mir",
}
_NAMED_BY_INPUT = ("inputs", "phases", "causes", "passes")


def key_paths(data, path=""):
    """Such as `results.counterexample.lane`."""
    if isinstance(data, list):
        return {found for item in data for found in key_paths(item, path)}
    if not isinstance(data, dict) or path.rstrip(".").endswith(_NAMED_BY_INPUT):
        return set()
    below = (key_paths(value, f"{path}{key}.") for key, value in data.items())
    return {path + key for key in data}.union(*below)


def commands():
    """For each command, whether each of its options takes a value, and may be repeated."""
    root = typer.main.get_command(app)
    return {
        name: {
            flag: "flag" if option.is_flag else "values" if option.multiple else "value"
            for option in command.params
            for flag in option.opts
            if flag.startswith("-")
        }
        for name, command in {"": root, **root.commands}.items()
    }


def api():
    """The parameters, fields or members of each public name, and of the classes that they hold."""
    from verifier.results import Place

    public = {name: getattr(verifier, name) for name in verifier.__all__}
    return {name: _outline(value) for name, value in {**public, "Place": Place}.items()}


def _outline(value):
    if isinstance(value, enum.EnumType):
        return [f"{member.name}={member.value}" for member in value]
    parameters = inspect.signature(value).parameters.values()
    return [str(parameter.replace(annotation=parameter.empty)) for parameter in parameters]
