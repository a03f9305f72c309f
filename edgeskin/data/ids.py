"""Patient and lesion ids as people keep them: spelled two ways, or left blank in merged cells."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from edgeskin.data.spelling import NO_VALUE, folded, id_key, whole_number
from edgeskin.errors import EdgeSkinError

_NO_ID = NO_VALUE | {"unknown", "none"}
_DITTO_MARKS = ("", '"', "''", "\u3003", "\u201d", "ditto", "same", "idem")
_MAX_MERGED_ROWS = 100


def unified(cells: Sequence[str]) -> list[str]:
    """The ids, with one spelling for all that mean the same, such as `017` and `17`."""
    names = {cell: whole_number(folded(cell)) for cell in set(cells)}
    keys = {cell: "" if name in _NO_ID else id_key(name) for cell, name in names.items()}
    spellings = {"": ""}
    for cell in sorted(names, key=lambda cell: (len(names[cell]), names[cell])):
        spellings.setdefault(keys[cell], names[cell])
    return [spellings[keys[cell]] for cell in cells]


def numbered_per_patient(pairs: Iterable[tuple[str, str]]) -> bool:
    """Whether (patient, lesion) ids are like "lesion 1 of each patient", and not unique."""
    owners = defaultdict(set)
    for patient, lesion in pairs:
        if patient and lesion:
            owners[lesion].add(patient)
    reusing = {patient for patients in owners.values() if len(patients) > 1 for patient in patients}
    return 2 * len(reusing) > len(set().union(*owners.values()))


def patients_filled_down(
    patients: Sequence[str], lesions: Sequence[str], places: Sequence[str]
) -> list[str]:
    """Each blank patient cell with the id above it, since a merged cell is saved as blanks.

    Being wrong only keeps more images together. If the lesion ids show that the blanks are not
    merged cells, nothing is filled.
    """
    filled = _filled_down(patients, [""] * len(patients))
    if filled == list(patients):
        return filled
    lesions = unified(lesions)
    if not numbered_per_patient(zip(unified(patients), lesions, strict=True)):
        before, after = (_extra_owners(unified(column), lesions) for column in (patients, filled))
        if after > before:
            return list(patients)
    changed = [old != new for old, new in zip(patients, filled, strict=True)]
    for blank, run in groupby(range(len(patients)), changed.__getitem__):
        rows = list(run)
        if blank and len(rows) > _MAX_MERGED_ROWS:
            raise EdgeSkinError(
                f"{places[rows[0]]}: the patient is blank in this row and the next "
                f"{len(rows) - 1:,}. Fill in the ids, or write 'unknown'."
            )
    return filled


def lesions_filled_down(
    lesions: Sequence[str], patients: Sequence[str], labels: Sequence[str]
) -> list[str]:
    """Each blank lesion cell with the id above it, while the patient and the label stay the same.

    A longer run of blanks than a merged cell would have is left blank.
    """
    owners = [f"{p}\n{folded(label)}" for p, label in zip(unified(patients), labels, strict=True)]
    filled = _filled_down(lesions, owners)
    for _, run in groupby(range(len(lesions)), list(filled).__getitem__):
        if len(rows := list(run)) > _MAX_MERGED_ROWS:
            filled[rows[0] : rows[-1] + 1] = lesions[rows[0] : rows[-1] + 1]
    return filled


def _extra_owners(patients: Sequence[str], lesions: Sequence[str]) -> int:
    """How often a lesion id belongs to a second patient."""
    pairs = {pair for pair in zip(patients, lesions, strict=True) if all(pair)}
    return len(pairs) - len({lesion for _, lesion in pairs})


def _filled_down(cells: Sequence[str], owners: Sequence[str]) -> list[str]:
    """A blank takes the cell above it, if both rows have the same owner."""
    filled = list(cells)
    for row in range(1, len(cells)):
        if cells[row].lower() in _DITTO_MARKS and owners[row] == owners[row - 1]:
            filled[row] = filled[row - 1]
    return filled
