import pytest

from edgeskin import EdgeSkinError
from edgeskin.data import check_dataset
from edgeskin.data.ids import lesions_filled_down, patients_filled_down, unified


@pytest.mark.parametrize(
    "spellings",
    [
        ["17", "017", "17.0", "1.7E+01", "'17", "\uff11\uff17"],
        ["P-07", "p7", "P 007"],
        ["1,017", "1017"],
    ],
)
def test_one_id_in_several_spellings(spellings):
    assert len(set(unified(spellings))) == 1


def test_different_ids_stay_apart():
    ids = ["17", "170", "1-7", "1-11", "11-1", "a17", "b17", "17a"]
    assert unified([*ids, "Unknown", "n/a"]) == [*ids, "", ""]


def report(lay_out, rows):
    table = "image,label,patient,lesion\n" + "".join(
        f"{i},{'ab'[i >= len(rows) / 2]},{patient},{lesion}\n"
        for i, (patient, lesion) in enumerate(rows)
    )
    return check_dataset(lay_out({"t.csv": table, **{f"{i}.png": i for i in range(len(rows))}}))


@pytest.mark.parametrize("lesion", [lambda i: "", lambda i: i % 4, lambda i: f"L{i // 2}"])
def test_merged_patient_cells(lay_out, lesion):
    found = report(lay_out, [("" if i % 4 else i // 4, lesion(i)) for i in range(16)])
    assert (found.patients, found.groups) == (4, 4)


def test_a_blank_patient_does_not_join_everyones_first_lesion(lay_out):
    assert report(lay_out, [(f"p{i}" if i else "", 1) for i in range(10)]).groups == 10


def test_blanks_that_the_lesions_show_to_be_unknown_are_not_filled():
    patients = ["p1", "", "p2", "", "p3", "p4", "p5"]
    assert patients_filled_down(patients, "axbxcde", "1234567") == patients


def test_too_many_blanks_for_a_merged_cell_are_named():
    with pytest.raises(EdgeSkinError, match="row 1: the patient is blank in this row and the next"):
        patients_filled_down(["p", *[""] * 200], [""] * 201, [f"row {i}" for i in range(201)])


def test_a_merged_lesion_cell_ends_with_its_label():
    assert lesions_filled_down(["1", "", ""], [""] * 3, ["nv", "NV", "mel"]) == ["1", "1", ""]
