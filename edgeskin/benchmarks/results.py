"""Reading back what `bench --json` wrote, here or on another device."""

import json
from pathlib import Path

from edgeskin.benchmarks.bench import FORMAT_VERSION, BenchResult
from edgeskin.errors import EdgeSkinError, require_extra

_MAX_BYTES = 100_000_000


def read_results(path: Path | str, *, thumbnails: bool = False) -> list[BenchResult]:
    """Any patients' pictures in the file are dropped, unless `thumbnails` asks for them."""
    require_extra("bench", "Reading result files")
    import msgspec

    path = Path(path)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over 100 MB")
        stored = json.loads(path.read_bytes())
        entries = msgspec.convert(stored, list[dict[str, object]])
        if any(entry.get("format_version", FORMAT_VERSION) != FORMAT_VERSION for entry in entries):
            raise EdgeSkinError(f"{path} was written by a newer edgeskin. Upgrade edgeskin.")
        if not entries:
            raise ValueError("it is an empty list")
        results = msgspec.convert(entries, list[BenchResult])
        for result in results:
            _check_shapes(result)
            if result.accuracy and not thumbnails:
                result.accuracy.mistakes.clear()
        return results
    except OSError as error:
        raise EdgeSkinError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise EdgeSkinError(
            f"{path} is not a result file ({error}). Write it with `edgeskin bench --json > FILE`."
        ) from error


def _check_shapes(result: BenchResult) -> None:
    if accuracy := result.accuracy:
        sides = {len(accuracy.confusion), *map(len, accuracy.confusion)}
        if sides != {len(accuracy.classes)} or not any(accuracy.data_classes.values()):
            raise ValueError("its counts do not match its classes")
