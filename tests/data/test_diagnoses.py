from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeskin import EdgeSkinError
from edgeskin.data import LabelOptions, check_dataset
from edgeskin.data.classes import class_name
from edgeskin.data.diagnoses import decide, require_decided
from edgeskin.data.relabel import relabelled
from edgeskin.data.sample import Sample, Source
from edgeskin.data.vocabulary import look_up

MALIGNANT = [
    "Malignant melanoma",
    "MELANOMAS",
    "melanoma (thinner than 1 mm)",
    "Melanoma arising in a naevus",
    "BCCs",
    "mélanome malin MEL",
    "Bowen's disease",
    "Lentigo maligna",
    "nodular_BCC",
    "Keratoacanthoma",
    "LMM",
    "SCCKA",
    "ACK",
    "non-melanoma skin cancer",
    "Mycosis fungoides",
    "Actinic keratoses",
    "Atypical fibroxanthoma",
    "DFSP",
    "Dermatofibrosarcoma protuberans",
    "Merkel cell carcinoma",
    "Tumour",
    "Basal Cell Carcinoma (BCC)",
]
BENIGN = [
    "naevi",
    "Common naevus",
    "Nevus, Spitz",
    "Seborrhoeic keratoses",
    "haemangiomas",
    "NEV",
    "SEK",
    "benign naevus",
    "Melanocytic Nevi (NV)",
    "Café-au-lait macule",
    "Nevus, NOS, Compound",
    "non-malignant",
    "ben_oth",
    "warts",
]
UNDECIDED = [
    "type b",
    "0",
    "other",
    "not melanoma",
    "non-melanoma",
    "nevus?",
    "Atypical Spitz tumor",
    "atypical spitz nevus",
    "suspicious nevus",
    "benign melanoma",
    "keratosis",
    "not benign",
    "nevus (changing)",
    "probably benign",
    "Melanocytic tumor of uncertain malignant potential",
    "pre-malignant",
    "良性ではない nevus",
]


def test_the_vocabulary():
    sides = {"malignant": MALIGNANT, "benign": BENIGN, "undecided": UNDECIDED}
    expected = {name: side for side, names in sides.items() for name in names}
    assert {name: look_up(name) for name in expected} == expected


@given(st.sampled_from(MALIGNANT), st.sampled_from(BENIGN), st.sampled_from(["{} {}", "{1} ({0})"]))
def test_no_benign_word_hides_a_cancer(cancer, benign, form):
    assert look_up(form.format(cancer, benign)) != "benign"


def test_flags_add_to_the_vocabulary_and_may_hold_commas():
    classes = ["bcc", "nv", "a", "b", "c, d", "e"]
    labels = LabelOptions(malignant=("a,B", "C, D"), benign=("e",))
    sides = list(decide(classes, labels).values())
    assert sides == ["malignant", "benign", "malignant", "malignant", "malignant", "benign"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (LabelOptions(malignant=("x",)), "not a class"),
        (LabelOptions(benign=("melanoma in situ",)), "not a class"),
        (LabelOptions(malignant=("nv",), benign=("Naevus",)), "in both"),
    ],
)
def test_a_wrong_flag_is_refused(labels, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        decide(["mel", "nv"], labels)


def test_an_undecided_class_stops_with_the_flags_to_add():
    with pytest.raises(EdgeSkinError, match="--malignant 'type b' or --benign 'type b'"):
        require_decided(decide(["mel", "type b"]))


def test_the_tables_own_column_decides_unless_it_wavers(lay_out):
    rows = ["x,Malignant", "y,benign", "z,benign", "z,malignant", "w,benign", "w,", "ak,"]
    table = "image,label,benign_malignant\n" + "".join(f"{i},{r}\n" for i, r in enumerate(rows))
    report = check_dataset(lay_out({"t.csv": table, **{f"{i}.png": i for i in range(7)}}))
    assert (report.malignant, report.benign, report.undecided) == (["ak", "x"], ["y"], ["w", "z"])


def classes_of(written, progress, classes=(), **labels):
    samples = [Sample(Source(Path("a")), class_name(w), written=w) for w in written]
    return [s.label for s in relabelled(samples, LabelOptions(**labels), classes, progress)]


def test_a_subtype_takes_the_usual_name_only_if_nothing_is_merged(notes):
    written = ["nodular melanoma", "common naevus", "atypical naevus"]
    assert classes_of(written, notes) == ["mel", *written[1:]]
    assert classes_of(written, notes, classes=["nodular melanoma"]) == written
    assert classes_of(["non-melanoma skin cancer"], notes) == ["non-melanoma skin cancer"]


def test_renaming(notes):
    written = ["melanoma", "melanoma in situ", "common naevus", "blue naevus", "other"]
    rename = ("Melanoma in situ", "MIS"), ("Common nevi", "Nevus"), ("other", ""), ("typo", "nv")
    assert classes_of(written, notes, rename=rename) == ["mel", "mis", "nv", "blue naevus", ""]
    assert "'typo=nv' matches no label. The labels are: blue naevus (1)," in notes.text
    assert classes_of(written[:2], notes, rename=[("MEL", "x")]) == ["x", "x"]
