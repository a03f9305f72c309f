"""Fetching the public datasets."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from edgeskin import __version__
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.progress import SILENT, Progress

_RETRIES = 3
_TIMEOUT_S = 60
# Harvard Dataverse refuses the default User-Agent of Python's libraries.
_HEADERS = {"User-Agent": f"edgeskin/{__version__}"}
_MAX_UNPACKED_BYTES = 50 << 30


@dataclass(frozen=True)
class RemoteFile:
    name: str  # a .zip is unpacked into a folder of the same stem
    url: str
    md5: str = ""  # Without one, an archive is checked by its members' CRCs.


@dataclass(frozen=True)
class Download:
    terms: str
    files: tuple[RemoteFile, ...]


_DATAVERSE = "https://dataverse.harvard.edu/api/access/datafile"
_ISIC = "https://isic-archive.s3.amazonaws.com/challenges"
_HAM10000_TERMS = (
    "Licence: CC BY-NC 4.0, for non-commercial use only. © ViDIR Group, Department of Dermatology, "
    "Medical University of Vienna. Cite Tschandl, Rosendahl and Kittler, Scientific Data 5, 180161 "
    "(2018)."
)
DOWNLOADS = {
    "ham10000": Download(
        _HAM10000_TERMS,
        (
            RemoteFile(
                "HAM10000_metadata.csv",
                f"{_DATAVERSE}/4338392?format=original",
                "8f85fb1aa29d80a2797247e434deb79d",
            ),
            RemoteFile(
                "HAM10000_images_part_1.zip",
                f"{_DATAVERSE}/3172585",
                "4639bfa73ab251610530a97c898e6e46",
            ),
            RemoteFile(
                "HAM10000_images_part_2.zip",
                f"{_DATAVERSE}/3172584",
                "da43d6cc50f6613013be07e8986b384b",
            ),
        ),
    ),
    "isic2018": Download(
        f"{_HAM10000_TERMS} Also cite Codella et al. (2019). These files name no lesions: add "
        "ISIC2018_Task3_Training_LesionGroupings.csv from the challenge's site, or use ham10000.",
        tuple(
            RemoteFile(name, f"{_ISIC}/2018/{name}", md5)
            for name, md5 in (
                ("ISIC2018_Task3_Training_GroundTruth.zip", "8302427e4ce0c107559531b9f444abe9"),
                ("ISIC2018_Task3_Training_Input.zip", "0c281f121070a8d63457caffcdec439a"),
            )
        ),
    ),
    "milk10k": Download(
        "Licence: CC BY-NC 4.0, for non-commercial use only. © MILK study team, through the ISIC "
        "Archive (2025).",
        tuple(
            RemoteFile(name, f"{_ISIC}/milk10k/{name}")
            for part in ("GroundTruth.csv", "Metadata.csv", "Supplement.csv", "Input.zip")
            for name in [f"MILK10k_Training_{part}"]
        ),
    ),
}


def download_dataset(
    name: str, folder: Path | str, progress: Progress = SILENT, *, progress_bar: bool = False
) -> None:
    """Fetch, check and unpack a dataset. Run again, it fetches only what is not yet there."""
    if name.lower() not in DOWNLOADS:
        raise EdgeSkinError(f"There is no download '{name}'. Choose: {', '.join(DOWNLOADS)}.")
    require_extra("bench", "Downloading")
    download = DOWNLOADS[name.lower()]
    progress.note(download.terms)
    for remote in download.files:
        target = Path(folder) / remote.name.removesuffix(".zip")
        if target.exists():
            progress.note(f"{target} is already there, and is kept as it is.")
            continue
        try:
            fetched = _fetch(remote, Path(folder) / ".download", progress_bar)
            if fetched.suffix == ".zip":
                _unpack(fetched, target)
                fetched.unlink()
            else:
                _require_table(fetched, remote)
                fetched.rename(target)
            if not any(fetched.parent.iterdir()):
                fetched.parent.rmdir()
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            fetched.unlink()
            raise EdgeSkinError(
                f"{remote.name} from {remote.url} is damaged ({error}), and was discarded. "
                "Run the command again."
            ) from error
        except OSError as error:
            raise EdgeSkinError(
                f"{target} could not be written: {error}. Free some space or choose another folder."
            ) from error


def _fetch(remote: RemoteFile, scratch: Path, progress_bar: bool) -> Path:
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    scratch.mkdir(parents=True, exist_ok=True)
    store = pooch.create(
        scratch,
        base_url="",
        registry={remote.name: f"md5:{remote.md5}" if remote.md5 else None},
        urls={remote.name: remote.url},
        retry_if_failed=_RETRIES,
    )
    downloader = pooch.HTTPDownloader(
        progress_bar, chunk_size=1 << 16, timeout=_TIMEOUT_S, headers=_HEADERS
    )
    try:
        return Path(store.fetch(remote.name, downloader=downloader))
    except requests.RequestException as error:
        cause = error.response.reason if error.response is not None else "the connection failed"
        raise EdgeSkinError(
            f"{remote.name} could not be fetched from {remote.url}: {cause}. "
            "Check the network and run the command again."
        ) from error
    except ValueError as error:
        raise EdgeSkinError(
            f"{remote.name} from {remote.url} has the wrong checksum, and was discarded. "
            "Try again later, or download it by hand."
        ) from error


def _require_table(fetched: Path, remote: RemoteFile) -> None:
    """A table without a checksum could be a network's login page."""
    if fetched.read_bytes().lstrip()[:1] in (b"", b"<"):
        fetched.unlink()
        raise EdgeSkinError(
            f"{remote.url} gave a web page or nothing, and not a table. Check the network."
        )


def _unpack(archive_path: Path, target: Path) -> None:
    """`target` appears only once every member has been extracted, which checks its CRC."""
    scratch = Path(tempfile.mkdtemp(dir=archive_path.parent))
    try:
        with zipfile.ZipFile(archive_path) as archive:
            paths = [PurePosixPath(name) for name in archive.namelist()]
            escapes = any(path.is_absolute() or ".." in path.parts for path in paths)
            if escapes or sum(m.file_size for m in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise EdgeSkinError(
                    f"{archive_path} would unpack outside its folder, or to over 50 GB. Delete it."
                )
            archive.extractall(scratch / "files")
        wrapped = all(path.parts[0] == target.name for path in paths)
        (scratch / "files" / (target.name if wrapped else "")).rename(target)
    finally:
        shutil.rmtree(scratch)
