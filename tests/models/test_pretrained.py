import numpy as np
import pytest

from edgeskin import EdgeSkinError
from edgeskin.models import MODELS
from edgeskin.models.backend import keras
from edgeskin.models.network import build_network, normalise, split_at_features
from edgeskin.models.pretrained import adapt_input, fetch_timm, load_pretrained, port_timm
from edgeskin.train.plan import TrainOptions
from edgeskin.train.start import train

# timm's pooled `forward_features` of PIXELS, normalised as each asks: the mean of each eighth.
TIMM = {
    "mobilenetv4": [0.04927, 0.03302, 0.05398, 0.03475, 0.06508, 0.05426, 0.0535, 0.0364],
    "mobilenetv3": [0.05044, 0.11544, 0.12105, 0.24514, 0.11912, 0.04163, 0.18306, 0.02343],
    "efficientnetv2b0": [
        0.00792,
        0.00624,
        -0.08392,
        0.02856,
        -0.04357,
        -0.01886,
        -0.05561,
        -0.01746,
    ],
    "efficientnetv2s": [
        -0.05499,
        0.02138,
        -0.0383,
        -0.02379,
        -0.02824,
        -0.02304,
        -0.04763,
        -0.03822,
    ],
    "inceptionresnetv2": [0.866, 0.85388, 1.00069, 0.89278, 0.88721, 1.0832, 0.76208, 0.98097],
    "mobilenetv2": [0.53687, 0.5523, 0.56648, 0.37896, 0.64195, 0.48145, 0.57116, 0.56918],
    "resnet50": [0.10163, 0.12144, 0.14417, 0.10881, 0.10993, 0.1114, 0.09189, 0.16912],
}
TIMM["mobilenetv3-slim"] = TIMM["mobilenetv3"]
Y, X, CHANNEL = np.indices((96, 96, 3))
PIXELS = np.round(
    128 + 100 * np.sin(X / (5 + CHANNEL) + Y * Y / 900) * np.cos(Y / (7 + 2 * CHANNEL))
)


def as_timm_takes_it(spec):
    return ((PIXELS / 255 - spec.pretrained.mean) / spec.pretrained.std)[None]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n for n, s in MODELS.items() if s.pretrained and s.pretrained.timm_name]
)
def test_each_port_gives_timms_features(name):
    spec = MODELS[name]
    backbone = split_at_features(build_network(spec, 7, 96))[0]
    try:
        port_timm(backbone, spec, fetch_timm(spec.pretrained.timm_name))
    except EdgeSkinError as error:
        if "could not be fetched" in str(error):
            pytest.skip(str(error))
        raise
    step = -1 if spec.pretrained.turned else 1
    features = backbone(as_timm_takes_it(spec)[:, ::step, ::step]).numpy()
    assert features.reshape(8, -1).mean(axis=1) == pytest.approx(TIMM[name], abs=1e-4)


@pytest.mark.parametrize(
    "name", ["mobilenetv4", pytest.param("resnet152v2", marks=pytest.mark.slow)]
)
def test_the_first_convolution_takes_over_the_normalisation(name):
    network = build_network(MODELS[name], 7, 96)
    stem = keras.Model(
        network.input, [layer for layer in network.layers if layer.weights][1].output
    )
    expected = stem(as_timm_takes_it(MODELS[name])).numpy()
    adapt_input(network, MODELS[name].pretrained)
    inner = np.s_[:, 2:-2, 2:-2]
    assert stem(normalise(PIXELS[None])).numpy()[inner] == pytest.approx(expected[inner], abs=1e-4)


@pytest.mark.slow
def test_kerass_weights_load_from_a_file(tmp_path):
    source = keras.applications.ResNet152V2(include_top=False, weights=None)
    source.save_weights(tmp_path / "notop.h5")
    network = build_network(MODELS["resnet152v2"], 7)
    load_pretrained(network, MODELS["resnet152v2"], tmp_path / "notop.h5")
    name = "conv5_block3_3_conv"
    assert np.array_equal(network.get_layer(name).kernel, source.get_layer(name).kernel)


def test_unreachable_weights_stop_with_the_remedy(dataset, tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(
        EdgeSkinError, match=r"could not be fetched.*--weights PATH.*--weights none"
    ):
        train(dataset, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_another_models_weights_are_refused(dataset, run, tmp_path):
    with pytest.raises(EdgeSkinError, match="does not hold timm's weights for mobilenetv4"):
        train(
            dataset, tmp_path / "run", TrainOptions(weights=str(run.path / "weights.safetensors"))
        )
