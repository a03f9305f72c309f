"""Sentences that the terminal and the report share."""

from edgeskin.benchmarks.accuracy import Accuracy
from edgeskin.benchmarks.results import BenchResult
from edgeskin.benchmarks.unseen import explain_left_out

REFERRAL = (
    'A referral is the answer "see a clinician". It is given when the malignant classes together '
    "reach the model's threshold, even if a benign class is the most probable."
)
SCOPE = (
    "An image is in scope if it is like those that the model was trained on. For any other, the "
    'model answers "cannot assess", which counts as a referral.'
)
LEAKY = (
    "A leaky model was split by image. It has seen other photos of the lesions that it is scored "
    "on, so its figures are too good."
)
SIMULATED = (
    "Simulated: a program altered the same images. This finds weaknesses, and is no evidence of "
    "how the model does on real ink, real phones or real dark skin."
)


def scored_on(accuracy: Accuracy) -> str:
    """Such as "1,000 images of 747 lesions. Left out: 9,015 trained or tuned on"."""
    images = accuracy.counts.images if accuracy.counts else accuracy.images
    text = f"{images:,} image{'s' * (images != 1)}"
    if accuracy.grouped_by:
        text += f" of {accuracy.groups:,} {accuracy.grouped_by}"
    elif accuracy.groups < images:
        text += f" in {accuracy.groups:,} independent groups"
    elif accuracy.counts:
        text += ", taken as independent because they have no lesion or patient ids"
    # Only format 1 left the images of unknown classes out of every figure.
    left_out = accuracy.left_out | ({"unknown_class": 0} if accuracy.counts else {})
    return f"{text}. Left out: {explain_left_out(left_out) or 'none'}."


def classes_covered(accuracy: Accuracy) -> str:
    """What the balanced accuracy is a mean over, such as "2 of its 7 classes"."""
    present, total = (
        sum(each.images > 0 for each in accuracy.classes.values()),
        len(accuracy.classes),
    )
    return f"{total} classes" if present == total else f"{present} of its {total} classes"


def how_timed(result: BenchResult) -> str:
    """The date, the timing rule, the photo and a Pi's state, as far as the result records them."""
    parts = [f"Measured on {result.date}" if result.date else "The date was not recorded"]
    if result.quick:
        parts.append("with --quick, so the times are rough")
    if photo := result.photo:
        parts.append(
            f"photo to answer on a {'generated ' * photo.generated}{photo.width_px}x"
            f"{photo.height_px} photo of {photo.size_kb:,.0f} kB"
        )
    if result.inferences_per_photo > 1:
        parts.append(f"which takes {result.inferences_per_photo} inferences with --average")
    text = ", ".join(parts) + "."
    if pi := result.pi:
        temperature = "-" if pi.temperature_c is None else f"{pi.temperature_c:.1f}"
        flags = "-" if pi.throttle_flags is None else hex(pi.throttle_flags)
        governor = pi.governor or "-"
        text += f" Temperature {temperature} C, governor {governor}, throttling flags {flags}."
    return text
