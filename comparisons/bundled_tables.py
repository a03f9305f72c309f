"""The tables of docs/results.md, from what bundled.py measured."""

from collections.abc import Iterator

from evidence_tables import Rows, interval, latency_ms
from store import load_benches, load_results

from edgeskin.benchmarks.outcomes import KeyFigures
from edgeskin.edge_runtime.model_names import BUNDLED_MODELS

PI_4_MOBILENETV2_INT8_MS = (17, 20)  # from XNNPACK's README: 64-bit and 32-bit, multi-threaded
STOCK = "MobileNetV3Large"
TEST_SETS = {
    "ham10000, dermoscopy": "HAM10000",
    "milk10k, dermoscopy": "MILK10k, dermoscopy",
    "milk10k, close-up": "MILK10k, close-ups",
}
REFERRAL_COLUMNS = "cancers not referred", "benign referred", "sensitivity", "specificity"


def accuracy_of(part: str, model: str):
    return load_benches(f"bundled-{part}")[model].accuracy


def sets_of(model: str) -> Iterator[tuple[str, KeyFigures]]:
    groups = accuracy_of("test", model).subgroups["dataset and kind of image"]
    by_name = {group.name: group for group in groups}
    yield from ((title, by_name[name]) for name, title in TEST_SETS.items())
    yield "other clinics", accuracy_of("other-clinics", model)
    yield "phone photos", accuracy_of("phone-photos", model)


def cell(figure) -> str:
    return interval(figure) if figure else ""


def referral_cells(figures: KeyFigures) -> tuple[str, ...]:
    counts = figures.counts
    return (
        f"{counts.malignant_missed} of {counts.malignant}",
        f"{counts.benign_referred} of {counts.benign}",
        cell(figures.refer_sensitivity),
        cell(figures.refer_specificity),
    )


def in_both_models(rows_of) -> Iterator[tuple[str, str, KeyFigures]]:
    """Each title with the default model's figures, and then with the small one's."""
    for pair in zip(*map(rows_of, BUNDLED_MODELS), strict=True):
        for place, (model, (title, figures)) in enumerate(zip(BUNDLED_MODELS, pair, strict=True)):
            yield title * (place == 0), model, figures


def referrals() -> Rows:
    yield "images", "model", *REFERRAL_COLUMNS, "in scope"
    for title, model, figures in in_both_models(sets_of):
        yield title, model, *referral_cells(figures), cell(figures.in_scope_fraction)


def cancers() -> Rows:
    yield "images", "cancer", *(f"{model}: not referred" for model in BUNDLED_MODELS)
    for part, title in (
        ("test", "HAM10000 and MILK10k"),
        ("other-clinics", "other clinics"),
        ("phone-photos", "phone photos"),
    ):
        by_model = (accuracy_of(part, model).diagnoses for model in BUNDLED_MODELS)
        for place, pair in enumerate(zip(*by_model, strict=True)):
            if pair[0].malignant:
                missed = (f"{each.images - each.referred} of {each.images}" for each in pair)
                yield title * (place == 0), pair[0].name, *missed


def ranking() -> Rows:
    yield "images", "model", "malignancy AUC", "melanoma AUC", "balanced accuracy"
    for title, model, f in in_both_models(sets_of):
        yield title, model, *map(cell, (f.malignancy_auc, f.melanoma_auc, f.balanced_accuracy))


def subgroups() -> Rows:
    def groups_of(model: str) -> Iterator[tuple[str, KeyFigures]]:
        for part, trait in (
            ("test", "source"),
            ("test", "skin tone"),
            ("phone-photos", "skin type"),
        ):
            for group in accuracy_of(part, model).subgroups[trait]:
                if group.name not in ("not given", "milk10k"):
                    yield f"{trait}: {group.name}", group

    yield "subgroup", "model", *REFERRAL_COLUMNS, "malignancy AUC"
    for title, model, figures in in_both_models(groups_of):
        yield title, model, *referral_cells(figures), cell(figures.malignancy_auc)


def stress() -> Rows:
    scores = [accuracy_of("stress", model) for model in BUNDLED_MODELS]
    columns = "sensitivity", "benign referred", "cannot assess"
    yield "simulated condition", *(f"{m}: {column}" for m in BUNDLED_MODELS for column in columns)
    for results in [scores, *zip(*(each.stress for each in scores), strict=True)]:
        if not getattr(results[0], "condition", "").startswith("resize"):
            fractions = (
                fraction
                for r in results
                for fraction in (
                    r.refer_sensitivity.value,
                    1 - r.refer_specificity.value,
                    r.counts.out_of_scope / r.counts.images,
                )
            )
            title = getattr(results[0], "description", "**unaltered**")
            yield title, *(f"{fraction:.1%}" for fraction in fractions)


def resizers() -> Rows:
    results = load_results("bundled-resizers")
    yield f"referrals changed, of {results['default']['photos']}", *BUNDLED_MODELS
    for name in results["default"]["changed"]:
        yield name, *(results[model]["changed"][name] for model in BUNDLED_MODELS)


def everyday() -> Rows:
    results = load_results("bundled-everyday")
    yield f"of {results['default']['pictures']} pictures", *BUNDLED_MODELS
    for key, title in (("in_scope", "taken as in scope"), ("not_referred", "and not referred")):
        yield title, *(len(results[model][key]) for model in BUNDLED_MODELS)


def speed() -> Rows:
    results, plain = (load_benches(f"bundled-speed-{kind}-vnni") for kind in ("with", "without"))
    yield (
        *("int8 file", "MB", "ms with VNNI (speed over stock MobileNetV3)", "the same without"),
        *("the process's memory, MB", "Raspberry Pi 4, ms"),
    )
    for name, result in results.items():
        ratio = latency_ms(result) / latency_ms(results["MobileNetV2"])
        low, high = (ratio * pi for pi in PI_4_MOBILENETV2_INT8_MS)
        ours = name in BUNDLED_MODELS
        kind = "**an estimate**" if ours else "published" * (name == "MobileNetV2")
        times = ((latency_ms(each[name]), latency_ms(each[STOCK])) for each in (results, plain))
        yield (
            name if ours else f"stock {name}",
            f"{plain[name].size_mb:.1f}",
            *(f"{ms:.2f} ({stock_ms / ms:.2f}x)" for ms, stock_ms in times),
            f"{plain[name].timings[0].peak_rss_mb:.0f}",
            f"{low:.0f} to {high:.0f}, {kind}" if kind else "",
        )


TABLES = (referrals, cancers, ranking, subgroups, stress, resizers, everyday, speed)
