"""The app's third-party files. npm fetches them once, and they are kept in edgeskin's cache."""

import hashlib
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from edgeskin.data.cache import cache_folder
from edgeskin.errors import EdgeSkinError
from edgeskin.files import replacing
from edgeskin.progress import Progress

_PINS = Path(__file__).with_name("npm")
# Each file's path in the site, and its path in node_modules. LiteRT has one build for browsers
# with relaxed SIMD and one for the rest. A browser can gain that while offline, so both are kept.
_FILES = {
    "lib/fflate.js": "fflate/esm/browser.js",
    "lib/jpeg-turbo.wasm": "@cwasm/jpeg-turbo/jpeg-turbo.wasm",
    "lib/litert.js": "@litertjs/core/dist/index.js",
    "lib/wasm-utils.js": "@litertjs/wasm-utils/dist/index.js",
    **{
        f"lib/{name}.{suffix}": f"@litertjs/core/wasm/{name}.{suffix}"
        for name in ("litert_wasm_internal", "litert_wasm_compat_internal")
        for suffix in ("js", "wasm")
    },
}


def library_files(progress: Progress) -> dict[str, bytes]:
    """The content of each library file, by its path in the site."""
    pins = (_PINS / "package-lock.json").read_bytes() + repr(_FILES).encode()
    archive = cache_folder() / f"app-libraries-{hashlib.sha256(pins).hexdigest()[:12]}.zip"
    try:
        files = _read(archive)
    except (OSError, zipfile.BadZipFile, KeyError):  # Not fetched yet, or damaged since.
        _fetch(archive, progress)
        files = _read(archive)
    # A browser resolves paths, not package names. This is the only such import in these files.
    files["lib/litert.js"] = files["lib/litert.js"].replace(
        b'"@litertjs/wasm-utils"', b'"./wasm-utils.js"'
    )
    return files


def _read(archive: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(archive) as kept:
        return {name: kept.read(name) for name in _FILES}


def _fetch(archive: Path, progress: Progress) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise EdgeSkinError(
            "npm is not installed. The app needs it once, with a network, to fetch LiteRT.js. "
            "Install Node.js (on a Raspberry Pi: sudo apt install npm), and run this again."
        )
    progress.note("Fetching LiteRT.js with npm. This happens only once.")
    with tempfile.TemporaryDirectory() as folder, replacing(archive) as scratch:
        for name in ("package.json", "package-lock.json"):
            shutil.copyfile(_PINS / name, Path(folder, name))
        # `ci` checks each download against the lock file's hash. No package's own code is run.
        command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        result = subprocess.run(
            [*command, "--fetch-retries=0"], cwd=folder, capture_output=True, text=True
        )
        if result.returncode:
            cause = result.stderr.strip().partition("\n")[0]
            raise EdgeSkinError(
                f"npm could not fetch LiteRT.js ({cause}). Connect to a network, and run this "
                "again. It is needed only once."
            )
        with zipfile.ZipFile(scratch, "w", strict_timestamps=False) as kept:
            for name, source in _FILES.items():
                kept.write(Path(folder, "node_modules", source), name)
