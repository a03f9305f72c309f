from edgeskin.cli.terminal import print_table


def models() -> None:
    """List the architectures that `train --model` takes."""
    from edgeskin.train.models import DEFAULT_MODEL, MODELS

    rows = [("name", "network", "parameters", "ImageNet weights")]
    for name, spec in MODELS.items():
        timm_name = spec.pretrained and spec.pretrained.timm_name
        source = f"timm/{timm_name}" if timm_name else "Keras" if spec.pretrained else "none"
        summary = spec.summary + " (default)" * (name == DEFAULT_MODEL)
        rows.append((name, summary, f"{spec.parameters_millions:.2f} M", source))
    print_table(rows)
