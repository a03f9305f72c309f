import h5py
import numpy as np
import pytest

from edgeskin import Classifier, EdgeSkinError
from edgeskin.convert.start import ConvertOptions, convert
from edgeskin.data.classes import class_name
from edgeskin.data.layouts import read_layout
from edgeskin.data.sample import TableOptions
from edgeskin.data.synthetic import draw_lesion
from edgeskin.train.plan import TrainOptions
from edgeskin.train.recipes import Budget
from edgeskin.train.start import train

HAM = "lesion_id,image_id,dx,dx_type\nHAM_1,ISIC_1,mel,histo\nHAM_2,ISIC_2,akiec,histo\n"
HAM_SAMPLES = [("ISIC_1", "mel", "ham_1", "", ""), ("ISIC_2", "akiec", "ham_2", "", "")]
HAM_IMAGES = {"HAM10000_images_part_1/ISIC_1.jpg": 1, "HAM10000_images_part_2/ISIC_2.jpg": 2}


def read(path, **options):
    layout, listing = read_layout(path, TableOptions(**options))
    rows = [(s.image.path.stem, s.label, s.lesion, s.patient, s.subset) for s in listing.samples]
    return layout, sorted(rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("HAM10000_metadata.csv", HAM),
        ("HAM10000_metadata", HAM),
        ("HAM10000_metadata.tab", '"' + HAM.replace(",", '"\t"').replace("\n", '"\n"')[:-1]),
    ],
)
def test_dataverse(lay_out, name, text):
    beside = {
        "HAM10000_segmentations_lesion_tschandl/ISIC_1_segmentation.png": None,
        "ISIC2018_Task3_Test_Images/ISIC_9.jpg": None,
        "ISIC2018_Task3_Test_GroundTruth.csv": "lesion_id,image_id,dx\nT_9,ISIC_9,nv\n",
    }
    assert read(lay_out({name: text, **HAM_IMAGES, **beside})) == ("HAM10000", HAM_SAMPLES)


def test_kaggle(lay_out):
    twice = {name.replace("HAM", "ham"): seed for name, seed in HAM_IMAGES.items()}
    pixels = {"hmnist_8_8_L.csv": "pixel0000,pixel0001,label\n1,2,3\n"}
    folder = lay_out({"HAM10000_metadata.csv": HAM, **HAM_IMAGES, **twice, **pixels})
    assert read(folder) == ("HAM10000", HAM_SAMPLES)
    assert read_layout(folder)[1].unlabelled == ()


def test_isic_2018(lay_out):
    header = "image,MEL,NV,BCC,AKIEC,BKL,DF,VASC\n"
    folder = lay_out(
        {
            "Task3_Training_GroundTruth/Task3_Training_GroundTruth.csv": header
            + "ISIC_1,0.0,0.0,0.0,1.0,0.0,0.0,0.0\n",
            "Task3_Validation_GroundTruth.csv": header + "ISIC_2,1,0,0,0,0,0,0\n",
            "Task3_Training_LesionGroupings.csv": "image,lesion_id,type\nISIC_1,HAM_1,histo\n",
            "Task3_Training_Input/ISIC_1.jpg": None,
            "Task3_Training_Input/LICENSE.txt": "CC BY-NC",
            "Task3_Validation_Input/ISIC_2.jpg": None,
        }
    )
    expected = [("ISIC_1", "akiec", "ham_1", "", "train"), ("ISIC_2", "mel", "", "", "validation")]
    assert read(folder) == ("ISIC 2018/2019", expected)


def test_isic_2019(lay_out):
    folder = lay_out(
        {
            "GroundTruth.csv": "image,MEL,NV,BCC,AK,BKL,DF,VASC,SCC,UNK,score_weight\n"
            "ISIC_1_downsampled,0,0,0,1,0,0,0,0,0,1\nISIC_2,0,0,0,0,0,0,0,1,0,1\n"
            "ISIC_3,0,0,0,0,0,0,0,0,1,1\n",
            "Metadata.csv": "image,age_approx,lesion_id\nISIC_1_downsampled,5,\nISIC_2,60,BCN_1\n",
            **dict.fromkeys(["in/ISIC_1_downsampled.jpg", "in/ISIC_2.jpg", "in/ISIC_3.jpg"]),
        }
    )
    assert read(folder)[1] == [
        ("ISIC_1_downsampled", "ak", "", "", ""),
        ("ISIC_2", "scc", "bcn_1", "", ""),
    ]
    assert read_layout(folder)[1].unlabelled == (str(folder / "in/ISIC_3.jpg"),)


def test_isic_2020(lay_out):
    table = (
        "image_name,patient_id,diagnosis,benign_malignant,target\n"
        "ISIC_1,IP_1,unknown,benign,0\nISIC_2,IP_1,melanoma,malignant,1\n"
    )
    files = {"train.csv": table, "test.csv": "image_name,patient_id\nISIC_3,IP_2\n"}
    folder = lay_out({**files, "train/ISIC_1.jpg": None, "train/ISIC_2.jpg": None})
    expected = [("ISIC_1", "benign", "", "ip_1", ""), ("ISIC_2", "mel", "", "ip_1", "")]
    assert read(folder) == ("ISIC 2020", expected)


def test_isic_archive(lay_out):
    table = (
        "isic_id,lesion_id,diagnosis_1,diagnosis_2,diagnosis_3\n"
        "ISIC_1,IL_1,Benign,Benign soft tissue proliferations - Vascular,\n"
        "ISIC_2,,Indeterminate,Indeterminate epidermal proliferations,Solar or actinic keratosis\n"
        'ISIC_3,,Malignant,Malignant epidermal proliferations,"Squamous cell carcinoma, NOS"\n'
    )
    folder = lay_out(
        {"metadata.csv": table, **dict.fromkeys(["ISIC_1.JPG", "ISIC_2.jpg", "ISIC_3.jpg"])}
    )
    layout, rows = read(folder)
    assert (layout, [row[1] for row in rows]) == ("ISIC Archive", ["vasc", "ak", "scc"])


def test_patch_camelyon_from_kaggle(lay_out):
    tables = {
        "train_labels.csv": "id,label\naa,1\nbb,0\n",
        "sample_submission.csv": "id,label\ncc,0\n",
    }
    folder = lay_out({**tables, **dict.fromkeys(["train/aa.tif", "train/bb.tif", "test/cc.tif"])})
    assert read(folder) == (
        "PatchCamelyon",
        [("aa", "tumor", "", "", ""), ("bb", "normal", "", "", "")],
    )


@pytest.mark.parametrize("top", ["", "archive/"])
def test_class_folders(lay_out, top):
    litter = {
        f"{top}{name}": "x" for name in (".DS_Store", "train/NV/._a.jpg", "train/NV/Thumbs.db")
    }
    names = [
        "train/Melanoma/a.JPG",
        "train/NV/more/b.png",
        "valid/Kératose  X/c.jpg",
        "test/mel/d.jpg",
    ]
    folder = lay_out({**litter, "__MACOSX/x/e.jpg": "x", **dict.fromkeys(top + n for n in names)})
    layout, rows = read(folder)
    assert layout == "class folders"
    assert [(row[1], row[4]) for row in rows] == [
        ("mel", "train"),
        ("nv", "train"),
        ("kératose x", "validation"),
        ("mel", "test"),
    ]


def test_class_folders_beside_a_table_that_holds_no_labels(lay_out):
    folder = lay_out(
        {"mel/a.jpg": None, "nv/b.jpg": None, "sources.csv": "image,camera\na,X\nb,Y\n"}
    )
    assert read(folder) == ("class folders", [("a", "mel", "", "", ""), ("b", "nv", "", "", "")])


def test_our_own_outputs_in_the_folder_are_not_data(lay_out):
    run = {"run/trained-on.json": "{}", "run/curves.png": None, "run/history.csv": "epoch,loss\n"}
    guesses = {"answers.csv": "image,refer,in_scope,label\na.jpg,true,true,y\n"}
    folder = lay_out({"x/a.jpg": None, "y/b.jpg": None, **run, **guesses})
    assert read(folder) == ("class folders", [("a", "x", "", "", ""), ("b", "y", "", "", "")])


def test_ambiguous_columns_are_shown_and_can_be_named(lay_out):
    folder = lay_out({"t.csv": "Foto,label,diagnosis,Akte\na,benign,nv,7\n", "a.jpg": None})
    with pytest.raises(EdgeSkinError, match="--image-column, one of: foto, label, diagnosis, akte"):
        read(folder)
    with pytest.raises(EdgeSkinError, match="--label-column"):
        read(folder, image_column="Foto")
    columns = {"image_column": "Foto", "label_column": "Diagnosis", "group_column": "akte"}
    assert read(folder, **columns)[1] == [("a", "nv", "", "7", "")]


def test_one_of_several_tables_can_be_named(lay_out):
    folder = lay_out({"old.csv": "image,dx\na,nv\n", "new.csv": "image,dx\na,mel\n", "a.jpg": None})
    with pytest.raises(EdgeSkinError, match=r"new.csv, old.csv. Choose one with --table"):
        read(folder)
    assert read(folder, table=folder / "new.csv") == read(folder / "new.csv")
    assert read(folder / "new.csv")[1] == [("a", "mel", "", "", "")]


def test_two_pictures_of_one_name_need_their_folders(lay_out):
    folder = lay_out({"t.csv": "image,dx\n1,nv\n", "x/1.jpg": None, "y/1.jpg": None})
    with pytest.raises(EdgeSkinError, match="line 2 could mean"):
        read(folder)
    samples = read_layout(lay_out({"t.csv": "image,dx\ny\\1.jpg,nv\nx/1,mel\n"}))[1].samples
    assert [(s.image.path.parent.name, s.label) for s in samples] == [("y", "nv"), ("x", "mel")]


def test_numbers_as_spreadsheets_spell_them(lay_out):
    table = "image;MEL;NV;patient_id\na;1,0;0;17\nb;FALSE;1.0E+00;17.0\n"
    rows = read(lay_out({"t.csv": table, "a.jpg": None, "b.jpg": None}))[1]
    assert rows == [("a", "mel", "", "17", ""), ("b", "nv", "", "17", "")]


def test_class_names():
    names = ["MEL", " Melanoma ", "basal_cell_carcinoma", "AK", "akiec", "Blue Naevus"]
    assert list(map(class_name, names)) == ["mel", "mel", "bcc", "ak", "akiec", "blue naevus"]


def drawings(kinds, count, side, first):
    labels = np.arange(count) % 2
    images = [draw_lesion(kinds[label], first + i, (side, side)) for i, label in enumerate(labels)]
    return np.stack(images), labels


def write_dermamnist(folder):
    arrays = {}
    for part, count, first in (("train", 96, 0), ("val", 20, 100), ("test", 20, 200)):
        images, labels = drawings(("mel", "vasc"), count, 28, first)
        arrays |= {f"{part}_images": images, f"{part}_labels": 4 + 2 * labels[:, None]}
    np.savez_compressed(folder / "dermamnist.npz", **arrays)
    return ("mel", "vasc"), 28, 32


def write_patch_camelyon(folder):
    for part, count, first in (("train", 96, 0), ("valid", 20, 100), ("test", 20, 200)):
        images, labels = drawings(("mel", "vasc"), count, 64, first)
        prefix = folder / f"camelyonpatch_level_2_split_{part}"
        for key, array in (("x", images), ("y", labels.reshape(-1, 1, 1, 1))):
            with h5py.File(f"{prefix}_{key}.h5", "w") as file:
                file[key] = array
        rows = "".join(f"{i},0,{part}_{i // 4}\n" for i in range(count))
        prefix.with_name(f"{prefix.name}_meta.csv").write_text(",coord_x,wsi\n" + rows)
    assert read_layout(folder)[1].samples[5].patient == "test_1"
    return ("normal", "tumor"), 64, 64


@pytest.mark.slow
@pytest.mark.parametrize("write", [write_dermamnist, write_patch_camelyon])
def test_array_layouts_train_and_convert(tmp_path, write):
    classes, side, model_px = write(tmp_path)
    run = train(tmp_path, tmp_path / "run", TrainOptions("fcds-cnn", budget=Budget(epochs=25)))
    assert [len(members) for members in run.members.values()] == [96, 20, 20]
    classifier = Classifier(convert(run, ConvertOptions("int8")).path)
    assert classifier.card.image_size_px == model_px
    unseen, _ = drawings(("mel", "vasc"), 2, side, 300)
    assert tuple(classifier.predict(pixels).label for pixels in unseen) == classes
