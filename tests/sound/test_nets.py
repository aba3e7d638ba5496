import subprocess
import sys

import numpy as np
import pytest

from fallwatch.errors import InputError
from fallwatch.models.net import Net
from fallwatch.models.tables import Tables
from fallwatch.models.tandem import Grid, Layer, TandemFeatures, TandemNet, TandemSpec
from fallwatch_export.convert.onnx_net import to_onnx
from fallwatch_export.convert.streaming_net import quantise
from fallwatch_export.convert.tflite_net import to_tflite
from fallwatch_export.corpus.sound_examples import Example
from fallwatch_export.train import tandem
from fallwatch_export.train.frame_net import FrameNet

GRID = Grid(12, 2)
CLASSES = ("background", "low", "high")
SHAPES = {
    "mlp": (Layer(32, taps=5),),
    "convolutional": (
        Layer(6, taps=3, bands=4, band_stride=2),
        Layer(8, taps=5, stride=5, bands=3, band_stride=2),
        Layer(16),
        Layer(16, taps=3, dilation=2),
    ),
}


@pytest.fixture(scope="module", params=SHAPES)
def trained(request):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(8, 20)).repeat(10, axis=1)
    rows = rng.normal(size=(8, 200, GRID.width)).astype("f4")
    rows[..., :8] += 2 * (truth == 1)[..., None]
    rows[..., -8:] += 2 * (truth == 2)[..., None]
    net = FrameNet(SHAPES[request.param], GRID, len(CLASSES), seed=0)
    net.learn(list(rows), list(truth[:, :: net.stride]), epochs=60)
    spec = TandemSpec("", SHAPES[request.param], CLASSES, delay=0, append=True)
    return net, spec, [Example(each, 50, 0, (), [], ()) for each in rows], truth[:, :: net.stride]


def streamed(spec, files, rows):
    net = TandemNet(spec, Tables(files), GRID, 5)
    return np.concatenate([net.push(tick) for tick in rows.reshape(-1, 5, GRID.width)])


@pytest.mark.parametrize(
    ("form", "tolerance"), [("onnx", 1e-4), ("onnx-int8", 0.1), ("tflite-int8", 0.1)]
)
def test_each_format_streams_what_the_trained_net_computes(trained, form, tolerance):
    net, spec, examples, truth = trained
    found = streamed(*tandem.export_net(net, spec, form, examples, 5), examples[0].rows)
    expected = net.log_posteriors(examples[0].rows)
    np.testing.assert_allclose(np.exp(found), np.exp(expected), atol=tolerance)
    assert (found.argmax(axis=1) == truth[0]).mean() > 0.85


def test_an_export_that_differs_from_the_trained_net_is_refused(trained, monkeypatch):
    net, spec, examples, _ = trained
    other = FrameNet(spec.layers, GRID, len(CLASSES), seed=1).convolutions()
    monkeypatch.setattr(net, "convolutions", lambda: other)
    with pytest.raises(InputError, match="moves the posteriors"):
        tandem.export_net(net, spec, "onnx", examples, 5)


def test_tandem_features_are_white_and_follow_the_rows_they_are_about():
    rng = np.random.default_rng(0)
    log_posteriors = np.log(rng.dirichlet([1, 2, 3], 500)).astype("f4")
    rows = np.arange(500, dtype="f4")[:, None]
    spec = TandemSpec("", (Layer(4, taps=5),), CLASSES, delay=2, append=True)
    features = TandemFeatures(spec, Tables(tandem.fit_transform(log_posteriors)), 1)
    out = np.concatenate(
        [features.push(rows[at : at + 5], log_posteriors[at : at + 5]) for at in range(0, 500, 5)]
    )
    np.testing.assert_array_equal(out[2:, 0], rows[:-2, 0])
    np.testing.assert_allclose(out[:, 1:].mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(np.cov(out[:, 1:].T), np.eye(3), atol=1e-3)


@pytest.fixture(scope="module")
def nets():
    convolutions = FrameNet([Layer(4)], GRID, 3, seed=0).convolutions()
    int8 = quantise(convolutions, [np.ones((5, GRID.width), "f4")])
    return {"a.onnx": to_onnx(convolutions, 5), "a.tflite": to_tflite(int8, 5)}


@pytest.mark.parametrize("name", ["a.onnx", "a.tflite"])
@pytest.mark.parametrize(
    ("inputs", "outputs", "length"),
    [
        ({"rows": (5, 23)}, {"log_posteriors": (5, 3)}, None),
        ({"other": (5, 24)}, {"log_posteriors": (5, 3)}, None),
        ({"rows": (5, 24)}, {"log_posteriors": (5, 4)}, None),
        ({"rows": (5, 24)}, {"other": (5, 3)}, None),
        ({"rows": (5, 24)}, {"log_posteriors": (5, 3)}, 300),
        ({"rows": (5, 24)}, {"log_posteriors": (5, 3)}, 0),
    ],
)
def test_a_net_that_does_not_fit_is_refused_in_one_line(nets, name, inputs, outputs, length):
    with pytest.raises(InputError, match=rf"\Amodel: {name}: [^\n]+\Z"):
        Net(Tables({name: nets[name][:length]}), name, inputs, outputs)


@pytest.mark.parametrize(
    ("name", "unused"), [("a.onnx", "ai_edge_litert"), ("a.tflite", "onnxruntime")]
)
def test_only_the_runtime_that_is_needed_is_imported(nets, name, unused):
    script = f"""
import sys
from fallwatch.models.net import Net, Tables
tables = Tables({{{name!r}: sys.stdin.buffer.read()}})
Net(tables, {name!r}, {{"rows": (5, 24)}}, {{"log_posteriors": (5, 3)}})
print({unused!r} in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], input=nets[name], capture_output=True)
    assert done.stdout.strip() == b"False"
    assert done.stderr == b""
