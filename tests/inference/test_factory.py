import pytest
from typer.testing import CliRunner

from masthead.cli.main import app


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--device", "TPU"], "OpenVINO has no device 'TPU'; those present are: CPU"),
        (["--backend", "onnxruntime", "--device", "TPU"], "'TPU'; those present are: CPU"),
        (["--backend", "tflite"], "backend must be openvino or onnxruntime, not 'tflite'"),
    ],
)
def test_absent_backend_or_device_error_lists_those_present(options, expected):
    result = CliRunner().invoke(app, ["watch", "ship.jpg", *options])
    assert result.exit_code == 2
    assert expected in result.stderr
