import numpy as np
import pytest

from edgeskin import EdgeSkinError
from edgeskin.data import LabelOptions, SplitOptions, TableOptions, open_dataset, split_dataset
from edgeskin.data.seen import Seen


@pytest.fixture
def clinics(lay_out):
    root = lay_out(
        {
            "north/data/t.csv": "image,label,patient\na,mel,1\nb,nv,2\n",
            "south/data/t.csv": "image,Befund,patient,image_type\na,x,1,dermoscopic\nb,y,2,\n",
            **dict.fromkeys(f"{c}/data/{i}.png" for c in ("north", "south") for i in "ab"),
        }
    )
    return [root / "north/data", root / "south/data"]


def test_each_dataset_keeps_its_own_ids_name_and_columns(clinics):
    labels = LabelOptions(rename=(("x", "mel"), ("y", "")))
    found = open_dataset(clinics, TableOptions(label_column="Befund"), labels=labels)
    assert sorted((r.sample.source, r.sample.label, r.sample.kind) for r in found.records) == [
        ("north/data", "mel", ""),
        ("north/data", "nv", ""),
        ("south/data", "mel", "dermoscopy"),
    ]
    assert len({record.group for record in found.records}) == 3
    assert all(dict(r.sample.traits)["source"] == r.sample.source for r in found.records)


def test_what_fits_no_dataset_is_refused(clinics):
    with pytest.raises(EdgeSkinError, match="has the columns typo"):
        open_dataset(clinics, TableOptions(label_column="typo"))
    with pytest.raises(EdgeSkinError, match="named twice"):
        open_dataset([clinics[0], clinics[0] / "../data"])


def test_dermamnist_counts_as_ham10000(lay_out):
    root = lay_out({"ham/mel/ISIC_0024306.jpg": 1, "ham/nv/ISIC_0000001.jpg": 2})
    for side in (28, 32):
        generator, arrays = np.random.default_rng(side), {}
        for part in ("train", "val", "test"):
            arrays[f"{part}_images"] = generator.integers(0, 256, (2, side, side, 3), np.uint8)
            arrays[f"{part}_labels"] = np.array([[4], [5]])
        np.savez(root / f"dermamnist_{side}.npz", **arrays)
    other, ham = open_dataset(root / "ham").records
    small, large = (open_dataset(root / f"dermamnist_{side}.npz").records for side in (28, 32))
    assert all(record in Seen.of([ham]) and record not in Seen.of([other]) for record in small)
    seen = Seen.from_json(Seen.of(r for r in small if r.sample.subset == "train").to_json())
    assert (ham in seen, other in seen) == (True, False)
    assert [record.sample.subset for record in large if record in seen] == ["train"] * 2
    with pytest.raises(EdgeSkinError, match="is HAM10000 without its ids"):
        split_dataset(open_dataset([root / "ham", root / "dermamnist_28.npz"]), SplitOptions())
