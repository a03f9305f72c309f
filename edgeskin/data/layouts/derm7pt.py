"""derm7pt: a dermoscopy image and a close-up of each case, and its split as lists of rows."""

from dataclasses import replace

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import CLOSE_UP, DERMOSCOPY, Listing
from edgeskin.data.subsets import subset_in
from edgeskin.data.table_files import all_rows
from edgeskin.data.vocabulary import BENIGN, family


def read(folder: Folder) -> Listing | None:
    tables = [t for t in folder.tables if t.has("case_num", "diagnosis", "clinic", "derm")]
    if not tables:
        return None
    subsets = {
        cells[-1].strip(): subset_in(path.name)
        for path in folder.with_suffix(".csv")
        if path.stem.lower().endswith("_indexes")
        for _, cells in all_rows(path, "", ",")
        if cells
    }
    entries = []
    for table in tables:
        for number, row in enumerate(table.rows()):
            label = row["diagnosis"]
            case = Entry(
                replace(row, cells=row.cells | {"clinic": ""}),  # It names a file, not a source.
                row["derm"],
                label,
                row["case_num"],
                subset=folder.subset_of(table, tables) or subsets.get(str(number), ""),
                kind=DERMOSCOPY,
                # Its authors count these as benign, and merge the melanomas and the nevi.
                stated=BENIGN if label.lower() == "miscellaneous" else "",
                counts_as=family(label),
            )
            entries.append(case)
            if row["clinic"].lower() not in ("", row["derm"].lower()):
                entries.append(replace(case, image=row["clinic"], kind=CLOSE_UP))
    return folder.join(entries)
