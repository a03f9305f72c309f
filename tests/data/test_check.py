import csv
from pathlib import Path

import pytest
from PIL import Image

from edgeskin import EdgeSkinError
from edgeskin.data.cache import CachedImages
from edgeskin.data.check import check_dataset
from edgeskin.data.dataset import open_dataset
from edgeskin.data.split import SplitOptions, split_dataset
from edgeskin.edge_runtime.photo import load_pixels

HAM10000 = {"akiec": 327, "bcc": 514, "bkl": 1099, "df": 115, "mel": 1113, "nv": 6705, "vasc": 142}


def stems(sets):
    return sorted(sorted(Path(name).stem for name in names) for names in sets)


def test_every_kind_of_fault_is_found(lay_out, notes):
    table = (
        "image,label,lesion,split\na,mel,1,train\nsame,mel,2,test\nb,nv,3,train\nresaved,mel,4,train\n"
        "c,nv,5,train\nd,bkl,5,val\ngone,nv,6,train\nbroken,nv,7,train\nblank,,8,train\n"
    )
    pictures = {"a.jpg": 1, "same.jpg": 1, "b.png": 2, "broken.jpg": "x"}
    folder = lay_out(
        {"t.csv": table, **pictures, **dict.fromkeys(["c.jpg", "d.jpg", "blank.jpg", "extra.jpg"])}
    )
    Image.open(folder / "b.png").resize((200, 150)).save(folder / "resaved.jpg", quality=60)
    report = check_dataset(folder)
    assert (report.images, report.lesions, report.groups) == (6, 5, 3)
    assert report.classes == {"bkl": 1, "mel": 3, "nv": 2}
    assert stems([report.missing, report.unlabelled]) == [["blank", "extra"], ["gone"]]
    assert "broken.jpg is not an image" in report.unreadable[0]
    assert stems(report.copies) == [["a", "same"], ["b", "resaved"]]
    assert stems(report.conflicting_labels) == [["b", "resaved"]]
    assert stems(report.lesions_with_two_labels) == [["c", "d"]]
    assert stems(report.groups_crossing_split) == [["a", "same"], ["c", "d"]]

    with pytest.raises(EdgeSkinError, match="--skip-unreadable"):
        open_dataset(folder).require_usable(notes)
    open_dataset(folder).require_usable(notes, skip_unreadable=True)
    for told in (
        "1 rows whose image is missing",
        "1 unreadable",
        "2 images or rows without a label",
    ):
        assert told in notes.text


def test_different_drawings_are_not_copies(dataset):
    assert check_dataset(dataset).copies == []


def test_the_cache_decodes_once_and_follows_a_changed_file(lay_out):
    def pictures():
        return [(record.sample.image, record.digest) for record in open_dataset(folder).records]

    folder = lay_out({"mel/a.jpg": 71})
    before = pictures()
    first = CachedImages(before, 32).take([0])
    lay_out({"mel/a.jpg": 72})
    assert (CachedImages(before, 32).take([0]) == first).all()
    assert (CachedImages(pictures(), 32).take([0]) != first).any()
    with pytest.raises(EdgeSkinError, match="has changed"):
        CachedImages(before, 48)


def test_the_cache_holds_the_loaders_pixels_and_survives_losing_its_file(
    dataset, tmp_path, monkeypatch
):
    monkeypatch.setenv("EDGESKIN_CACHE", str(tmp_path))
    pictures = [(record.sample.image, record.digest) for record in open_dataset(dataset).records]
    expected = [load_pixels(source.path, 32) for source, _ in pictures]
    CachedImages(pictures[::-3], 32)
    for _ in range(2):
        assert (CachedImages(pictures, 32).take(range(len(pictures))) == expected).all()
        next(tmp_path.glob("*.rgb")).unlink()


def test_zeroed_bytes_in_the_cache_are_decoded_again(lay_out, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGESKIN_CACHE", str(tmp_path / ".cache"))
    records = open_dataset(lay_out({"mel/a.jpg": 1, "nv/b.jpg": 2})).records
    pictures = [(record.sample.image, record.digest) for record in records]
    expected = CachedImages(pictures, 32).take([0, 1])
    with next(tmp_path.glob(".cache/*.rgb")).open("rb+") as file:
        file.seek(4000)
        file.write(bytes(10))
    assert (CachedImages(pictures, 32).take([0, 1]) == expected).all()


@pytest.mark.slow
def test_ham10000_reads_alike_in_four_layouts(real_data, tmp_path, notes, monkeypatch):
    monkeypatch.setattr("edgeskin.data.groups.can_find_repeats", lambda: False)  # for speed
    source = real_data / "ham10000"
    images = {path.stem: path for path in source.glob("*/*.jpg")}
    with (source / "HAM10000_metadata.csv").open() as file:
        labels = {row["image_id"]: row["dx"] for row in csv.DictReader(file)}
    links = {f"kaggle/{path.name}": path for path in source.iterdir()}
    links |= {f"kaggle/{path.name.lower()}": path for path in source.glob("*_part_*")}
    links |= {f"isic/{path.name}": path for path in real_data.glob("labels/ISIC2018*")}
    links |= {f"isic/Input/{name}.jpg": path for name, path in images.items()}
    links |= {f"folders/{labels[name].upper()}/{name}.jpg": path for name, path in images.items()}
    for name, target in links.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).symlink_to(target.absolute())
    for folder in (source, tmp_path / "kaggle", tmp_path / "isic", tmp_path / "folders"):
        found = open_dataset(folder)
        assert {r.sample.image.image_id: r.sample.label for r in found.records} == labels
        assert found.classes == HAM10000
        assert folder.name == "folders" or len({r.sample.lesion for r in found.records}) == 7470
    paper = split_dataset(open_dataset(source), SplitOptions("image"), notes)
    assert (len(paper["train"]), len(paper["test"])) == (9013, 1002)


def test_the_isic_2019_label_files_give_the_published_counts(real_data, tmp_path):
    for path in real_data.glob("labels/ISIC_2019*"):
        (tmp_path / path.name).symlink_to(path.absolute())
    published = [867, 3323, 2624, 239, 4522, 12875, 628, 253]
    names = ["ak", "bcc", "bkl", "df", "mel", "nv", "scc", "vasc"]
    assert check_dataset(tmp_path).listed_classes == dict(zip(names, published, strict=True))
