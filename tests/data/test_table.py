import csv
import io

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgeskin import EdgeSkinError
from edgeskin.data.layouts import read_layout
from edgeskin.data.sample import TableOptions

ROWS = [["Image", "Diagnosis", "Patient ID"], ["é1", "mel", "Zoë, A"], ["b2", "naevus; blue", "7"]]
EXPECTED = [("é1", "mel", "zoë, a"), ("b2", "naevus; blue", "7")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=80)
@given(
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    case=st.sampled_from([str, str.upper, str.lower]),
    above=st.sampled_from(
        [[], [["Skin clinic, March"], []], [["Export", "", ""]], [["Image list"]]]
    ),
    blank=st.sampled_from([[], [[]], [["", "", ""]]]),
    space=st.sampled_from(["", " ", "\xa0"]),
    suffix=st.sampled_from(["", ".jpg"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_however_it_is_saved(
    lay_out, separator, ending, quoting, case, above, blank, space, suffix, encoding
):
    rows = [ROWS[0], *([row[0] + suffix, *row[1:]] for row in ROWS[1:])]
    header, *body = ([space + case(cell) + space for cell in row] for row in rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*above, header, body[0], *blank, body[1], *blank])
    content = text.getvalue().encode(encoding)
    _, listing = read_layout(lay_out({"t.csv": content, "é1.jpg": "", "b2.JPG": ""}))
    assert [(s.image.path.stem, s.label, s.patient) for s in listing.samples] == EXPECTED
    assert listing.missing == listing.unlabelled == ()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,label\na,mel\n".encode("utf-16-le"), "not text in a known encoding"),
        ("image,label\na,melanoma, invasive\n", "line 2 has 3 values for 2 columns"),
        ('image,label\na,"mel\nb,nv\n', "quote"),
        ("image,label,Label\na,mel,nv\n", "two columns 'label'"),
        ("a,mel,1\nb,nv,2\n", "--image-column"),
        ("image,MEL,NV\na,1,1\n", "line 2 is marked mel and nv"),
        ("image,MEL,NV\na,0.7,0.3\n", "must be 0 or 1"),
        ("image,label,split\na,mel,fold1\n", "Write train, validation or test"),
    ],
)
def test_what_is_ambiguous_names_its_cause(lay_out, content, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        read_layout(lay_out({"t.csv": content, "a.jpg": "", "b.jpg": ""}))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def found(folder, **options):
    samples = read_layout(folder, TableOptions(**options))[1].samples
    return [(s.image.path.name, s.label, s.patient) for s in samples]


REGISTER = [
    ["Skin clinic"],
    ["Photo no", "Diagnosis", "Patient", "Fitzpatrick"],
    [41, "BCC", 17, 3],
    [42, "Naevus", None, "III"],
    [43, "Melanoma", "017", "type 5"],
]
PHOTOS = {f"2023/00{number}.jpg": "" for number in (41, 42, 43)}
REGISTERED = [("0041.jpg", "bcc", "17"), ("0042.jpg", "nv", "17"), ("0043.jpg", "mel", "17")]


@pytest.mark.parametrize("names", [["r.xlsx"], ["r.txt"], ["r.csv"], ["r.csv", "r.xlsx"]])
def test_a_register_reads_alike_as_a_workbook_and_as_text(lay_out, names):
    text = "".join("\t".join(str(c or "") for c in row) + "\r\n" for row in REGISTER)
    saved = {
        "r.xlsx": workbook(Notes=[["Ask", "reception"]], Register=REGISTER),
        "r.txt": text.encode("utf-16"),
        "r.csv": text.replace("\t", ";").encode("cp1252"),
    }
    folder = lay_out({**PHOTOS, "~$r.xlsx": "lock", **{name: saved[name] for name in names}})
    assert found(folder) == REGISTERED
    skin = [dict(s.traits)["skin type"] for s in read_layout(folder)[1].samples]
    assert skin == ["III", "III", "V"]


def test_every_sheet_of_a_register_is_read(lay_out):
    book = workbook(January=REGISTER[:4], February=[REGISTER[1], REGISTER[4]])
    assert found(lay_out({**PHOTOS, "r.xlsx": book})) == REGISTERED


@pytest.mark.parametrize(("name", "cause"), [("r.xlsx", "damaged"), ("r.xls", "Save it as .xlsx")])
def test_a_workbook_that_cannot_be_read_is_not_ignored(lay_out, name, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        read_layout(lay_out({name: "x", "march/a.jpg": "", "april/b.jpg": ""}))


def test_a_number_finds_a_padded_name_only_if_that_is_unambiguous(lay_out):
    folder = lay_out({"t.csv": "image,dx\n41,mel\n0041,nv\n", "0041.jpg": "a"})
    assert found(folder) == [("0041.jpg", "nv", "")]
    with pytest.raises(EdgeSkinError, match="could mean"):
        found(lay_out({"t.csv": "image,dx\n41,mel\n", "041.jpg": "b"}))


def test_a_row_does_not_take_its_namesake_in_another_folder(lay_out):
    files = {"t.csv": "image,dx\na/1.jpg,mel\na/2.jpg,nv\n", "a/2.jpg": "", "b/1.jpg": ""}
    assert found(lay_out(files)) == [("2.jpg", "nv", "")]


def test_paths_may_lead_out_of_the_folder(lay_out, tmp_path, monkeypatch):
    rows = f"path,dx\n{tmp_path}/nas/a.jpg,mel\n../nas/b.jpg,nv\nC:\\old\\c.jpg,df\n"
    lay_out({"lists/t.csv": rows, "nas/a.jpg": "", "nas/b.jpg": "", "data/c.jpg": ""})
    monkeypatch.chdir(tmp_path)
    rows = found(tmp_path / "data", table="lists/t.csv")
    assert rows == [("a.jpg", "mel", ""), ("b.jpg", "nv", ""), ("c.jpg", "df", "")]
