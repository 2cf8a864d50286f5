import os
from unittest.mock import Mock

import numpy as np
import pytest

from masthead.inference import model_cache, openvino_backend
from masthead.inference.backend import Network
from masthead.inference.model_cache import load_or_compile


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(model_cache, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache/models"


def test_each_key_is_compiled_once():
    compile_model = Mock(side_effect=[b"first", b"second"])
    blobs = [load_or_compile(key, compile_model) for key in (b"a", b"b", b"a", b"b")]
    assert blobs == [b"first", b"second"] * 2


@pytest.mark.parametrize(
    "corrupt", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-2] + bytes(2)]
)
def test_corrupt_file_is_replaced(cache_directory, corrupt):
    load_or_compile(b"key", lambda: b"model")
    [path] = cache_directory.iterdir()
    path.write_bytes(corrupt(path.read_bytes()))
    compile_model = Mock(return_value=b"model")
    assert [load_or_compile(b"key", compile_model) for _ in range(2)] == [b"model"] * 2
    compile_model.assert_called_once()


def test_unwritable_cache_is_not_an_error(cache_directory):
    cache_directory.parent.write_text("a file, where a directory is expected")
    assert load_or_compile(b"key", lambda: b"model") == b"model"


def test_oldest_files_are_removed(cache_directory, monkeypatch):
    monkeypatch.setattr(model_cache, "MAX_FILE_COUNT", 2)
    load_or_compile(b"old", lambda: b"model")
    [oldest] = cache_directory.iterdir()
    os.utime(oldest, (0, 0))
    for key in (b"a", b"b"):
        load_or_compile(key, lambda: b"model")
    assert len([*cache_directory.iterdir()]) == 2
    assert not oldest.exists()


def test_cached_model_gives_the_same_outputs_for_each_shape(monkeypatch):
    rng = np.random.default_rng(0)
    inputs = rng.integers(0, 256, (9, 3, 16, 16, 3), np.uint8), rng.random((9, 10), np.float32)

    def run_network():
        network = Network("lights", "lights", 8, 32)
        return [network(*(array[:count] for array in inputs)) for count in (8, 9)]

    expected = run_network()
    monkeypatch.setattr(openvino_backend, "_compile_file", Mock(side_effect=AssertionError))
    np.testing.assert_equal(run_network(), expected)
