import json

import pytest

from edgeskin import EdgeSkinError
from edgeskin.data.layouts import read_layout


def read(lay_out, tables, images, *fields):
    """The layout's name, and each sample's file stem, label and further `fields`."""
    layout, listing = read_layout(lay_out({**tables, **{name: name for name in images}}))
    assert listing.missing == listing.unlabelled == ()
    return layout, sorted(
        (s.image.path.stem, s.label, *(getattr(s, field) for field in fields))
        for s in listing.samples
    )


def test_milk10k(lay_out):
    tables = {
        "GroundTruth.csv": "lesion_id,AKIEC,BCC,MEL,NV,SCCKA\nIL_1,0.0,0.0,0.0,0.0,1.0\n",
        "Metadata.csv": "lesion_id,image_type,isic_id,attribution,skin_tone_class\n"
        "IL_1,clinical: close-up,a,MILK study team,0\nIL_1,dermoscopic,b,MILK study team,0\n",
        "Supplement.csv": "isic_id,diagnosis_confirm_type\na,histopathology\n",
    }
    layout, rows = read(lay_out, tables, ["IL_1/a.jpg", "IL_1/b.jpg"], "lesion", "kind", "traits")
    assert (layout, [row[:4] for row in rows]) == (
        "MILK10k",
        [("a", "sccka", "il_1", "close-up"), ("b", "sccka", "il_1", "dermoscopy")],
    )
    expected = {"source": "milk10k", "skin tone": "0", "confirmation": "histopathology"}
    assert expected.items() <= dict(rows[0][4]).items()


def test_pad_ufes(lay_out):
    table = "patient_id,lesion_id,diagnostic,img_id\nP1,1,NEV,a.png\nP1,2,ACK,b.png\nP2,3,SEK,c.png"
    assert read(lay_out, {"metadata.csv": table}, ["a.png", "b.png", "c.png"], "patient") == (
        "PAD-UFES-20",
        [("a", "nv", "p1"), ("b", "ak", "p1"), ("c", "bkl", "p2")],
    )


@pytest.mark.parametrize(
    "table",
    [
        {
            "PH2_dataset.txt": "||   Name || Histological Diagnosis || Clinical Diagnosis ||\n"
            "|| IMD002 ||   ||  1 || 0 | T ||\n|| IMD058 || Lentigo Maligna ||  2 || 2 | AT ||\n"
            "\nLegends:\n  0 - Common Nevus;\n"
        },
        {
            "PH2_dataset.csv": "Legends\n\nImage Name,Histological Diagnosis,Common Nevus,"
            "Atypical Nevus,Melanoma,White\nIMD002,,,X,,X\nIMD058,Lentigo Maligna,,,X,\n"
        },
    ],
)
def test_ph2(lay_out, table):
    parts = ("{0}_Dermoscopic_Image/{0}", "{0}_lesion/{0}_lesion", "{0}_roi/{0}_R1_Label4")
    images = [f"images/{n}/{part.format(n)}.bmp" for n in ("IMD002", "IMD058") for part in parts]
    assert read(lay_out, table, images) == ("PH2", [("IMD002", "nv"), ("IMD058", "mel")])


def test_isic_2016(lay_out):
    tables = {
        "ISBI2016_ISIC_Part3_Training_GroundTruth.csv": "ISIC_1,benign\nISIC_2,malignant\n",
        "ISBI2016_ISIC_Part3_Test_GroundTruth.csv": "ISIC_3,1.0\n",
    }
    assert read(lay_out, tables, [f"ISIC_{i}.jpg" for i in (1, 2, 3)], "subset")[1] == [
        ("ISIC_1", "benign", "train"),
        ("ISIC_2", "malignant", "train"),
        ("ISIC_3", "malignant", "test"),
    ]


def test_isic_2017(lay_out):
    table = {"t.csv": "image_id,melanoma,seborrheic_keratosis\na,1.0,0.0\nb,0.0,1.0\nc,0.0,0.0\n"}
    images = ["a.jpg", "a_superpixels.png", "b.jpg", "c.jpg"]
    assert read(lay_out, table, images) == ("ISIC 2017", [("a", "mel"), ("b", "bkl"), ("c", "nv")])


@pytest.mark.parametrize(
    "tables",
    [
        {
            "GroundTruth.csv": "isic_id,malignant\na,0.0\nb,1.0\n",
            "Input/metadata.csv": "isic_id,patient_id,sex\na,IP_1,male\nb,IP_1,male\n",
        },
        {"train-metadata.csv": "isic_id,target,patient_id\na,0,IP_1\nb,1,IP_1\n"},
    ],
)
def test_isic_2024(lay_out, tables):
    expected = [("a", "benign", "ip_1"), ("b", "malignant", "ip_1")]
    assert read(lay_out, tables, ["Input/a.jpg", "Input/b.jpg"], "patient") == (
        "ISIC 2024",
        expected,
    )


def test_derm7pt(lay_out):
    tables = {
        "meta/meta.csv": "case_num,diagnosis,clinic,derm\n1,clark nevus,NEL/a.JPG,NEL/b.JPG\n"
        "2,melanoma (more than 1.5 mm),FCl/c.jpg,FCl/c.jpg\n",
        "meta/train_indexes.csv": "indexes\n1\n",
        "meta/test_indexes.csv": "indexes\n0\n",
    }
    images = ["images/NEL/a.JPG", "images/NEL/b.JPG", "images/FCL/c.jpg"]
    assert read(lay_out, tables, images, "lesion", "subset", "kind", "source")[1] == [
        ("a", "nv", "1", "test", "close-up", ""),
        ("b", "nv", "1", "test", "dermoscopy", ""),
        ("c", "mel", "2", "train", "dermoscopy", ""),
    ]


def test_roboflows_table_in_each_subset(lay_out):
    header = "filename, Melanoma, Type B, Unlabeled\n"
    tables = {
        "train/_classes.csv": header + "a.jpg, 1, 0, 0",
        "valid/_classes.csv": header + "a.jpg, 0, 1, 0",
    }
    rows = read(lay_out, tables, ["train/a.jpg", "valid/a.jpg"], "subset")[1]
    assert rows == [("a", "mel", "train"), ("a", "type b", "validation")]


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("file,Melanoma,Naevus,biopsied\na,x,,1\nb,,x,1\n", ["mel", "nv"]),
        ("file,melanoma\na,1\nb,0\n", ["mel", "not melanoma"]),
        ("file,malignant\na,yes\nb,no\n", ["malignant", "benign"]),
        ("file,benign,malignant\na,0,1\nb,1,0\n", ["malignant", "benign"]),
    ],
)
def test_yes_or_no_columns(lay_out, table, labels):
    assert [row[1] for row in read(lay_out, {"t.csv": table}, ["a.jpg", "b.jpg"])[1]] == labels


UPLOADED = "/data/upload/2/0a1b2c3d-spot_1.jpg"
CHOSEN = [{"result": [{"type": "choices", "value": {"choices": ["Melanoma"]}}]}]


@pytest.mark.parametrize(
    "table",
    [
        {"e.csv": f"annotation_id,choice,id,image\n5,Melanoma,1,{UPLOADED}\n"},
        {"e.csv": "choice,id,image\nMelanoma,1,/data/local-files/?d=spot%201.jpg\n"},
        {"e.json": json.dumps([{"id": 1, "image": UPLOADED, "choice": "Melanoma"}])},
        {"e.json": json.dumps([{"id": 1, "data": {"image": UPLOADED}, "annotations": CHOSEN}])},
    ],
)
def test_label_studio(lay_out, table):
    assert read(lay_out, table, ["spot 1.jpg"])[1] == [("spot 1", "mel")]


def test_a_split_column_counts_in_every_layout(lay_out):
    table = {"HAM10000_metadata.csv": "lesion_id,image_id,dx,Split\nH1,a,mel,Test\nH2,b,nv,train\n"}
    rows = read(lay_out, table, ["a.jpg", "b.jpg"], "subset")[1]
    assert rows == [("a", "mel", "test"), ("b", "nv", "train")]


@pytest.mark.parametrize(
    ("form", "subsets"),
    [
        (["train_dir/{}", "val_dir/{}"], ["train", "validation"]),
        (["Skin cancer/Training Set/{}", "Skin cancer/ISIC-test/{}"], ["train", "test"]),
        (["{}/train", "{}/test"], ["train", "test"]),
        (["2023/{}", "2024/{}"], ["", ""]),
        (["{}", "melanoma data/{}"], ["", ""]),
    ],
)
def test_folders_that_hold_classes_are_not_classes(lay_out, form, subsets):
    classes = ("mel", "type b")
    images = [f"{place.format(c)}/{i}.jpg" for i, place in enumerate(form) for c in classes]
    expected = [(str(i), c, subset) for i, subset in enumerate(subsets) for c in classes]
    assert read(lay_out, {}, images, "subset")[1] == expected


def test_a_second_copy_of_the_class_folders_is_read_once(lay_out):
    files = {f"{top}{c}/a.jpg": c for top in ("", "data/") for c in ("x", "y")}
    assert sorted(s.label for s in read_layout(lay_out(files))[1].samples) == ["x", "y"]


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["2023", "2024"], "not classes"),
        (["images", "masks"], "not classes"),
        ([f"{name}/front" for name in "ABCDEFGHIJ"], "not classes"),
        (["benign/melanoma", "malignant/bcc"], "named for a cancer"),
    ],
)
def test_folders_that_cannot_be_classes_are_refused(lay_out, folders, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        read_layout(lay_out({f"{folder}/a.jpg": folder for folder in folders}))
