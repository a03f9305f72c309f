from edgeskin.cli.terminal import print_table


def models() -> None:
    """List the architectures that `train --model` takes."""
    from edgeskin.models import DEFAULT_MODEL, MODELS

    rows = [("name", "network", "parameters", "pixels", "ImageNet weights")]
    for name, spec in MODELS.items():
        timm_name = spec.pretrained and spec.pretrained.timm_name
        source = f"timm/{timm_name}" if timm_name else "Keras" if spec.pretrained else "none"
        summary = spec.summary + " (default)" * (name == DEFAULT_MODEL)
        size = f"{spec.parameters_millions:.2f} M"
        rows.append((name, summary, size, str(spec.image_size_px), source))
    print_table(rows)
