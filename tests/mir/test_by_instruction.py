from tests.prove.pairs import function
from verifier.mir.by_instruction import ByInstruction


def test_a_result_lasts_until_a_class_of_its_own_registers_changes():
    code, asked = function("%r:v = COPY %a"), []
    copy = code.blocks[0].instructions[-1]

    def source_class(instruction, classes):
        asked.append(instruction)
        return classes.get("%a")

    table = ByInstruction(source_class)
    assert table.under(code.classes)(copy) == "vgpr_32"
    assert table.under({**code.classes, "%b": "agpr_32"})(copy) == "vgpr_32"
    assert asked == [copy]
    assert table.under({**code.classes, "%a": "agpr_32"})(copy) == "agpr_32"
    assert table.under({})(copy) is None
    assert table.under(code.classes)(copy) == "vgpr_32"
