import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgeskin import EdgeSkinError
from edgeskin.data.layouts import read_layout

ROWS = [["Image", "Diagnosis", "Patient ID"], ["é1", "mel", "Zoë, A"], ["b2", "naevus; blue", "7"]]
EXPECTED = [("é1", "mel", "zoë, a"), ("b2", "naevus; blue", "7")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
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
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_however_it_is_saved(
    lay_out, separator, ending, quoting, case, above, blank, space, suffix, bom
):
    rows = [ROWS[0], *([row[0] + suffix, *row[1:]] for row in ROWS[1:])]
    header, *body = ([space + case(cell) + space for cell in row] for row in rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*above, header, body[0], *blank, body[1], *blank])
    _, listing = read_layout(lay_out({"t.csv": bom + text.getvalue(), "é1.jpg": "", "b2.JPG": ""}))
    assert [(s.image.path.stem, s.label, s.patient) for s in listing.samples] == EXPECTED
    assert listing.missing == listing.unlabelled == ()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,label\na,kératose\n".encode("cp1252"), "not UTF-8"),
        ("image,label\na,mel\n".encode("utf-16"), "not UTF-8"),
        ("image,label\na,melanoma, invasive\n", "line 2 has 3 values for 2 columns"),
        ('image,label\na,"mel\nb,nv\n', "quote"),
        ("image,label,Label\na,mel,nv\n", "two columns 'label'"),
        ("a,mel\nb,nv\n", "--image-column"),
        ("image,MEL,NV\na,1,1\n", "line 2 is marked mel and nv"),
        ("image,MEL,NV\na,0.7,0.3\n", "must be 0 or 1"),
        ("image,label,split\na,mel,fold1\n", "Write train, validation or test"),
    ],
)
def test_what_is_ambiguous_names_its_cause(lay_out, content, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        read_layout(lay_out({"t.csv": content, "a.jpg": "", "b.jpg": ""}))
