import subprocess
import sys

SCRIPT_WITHOUT_EXTRA = """
import sys
from typer.testing import CliRunner
from masthead.cli.main import app
sys.modules.update(dict.fromkeys(["torch", "lightning", "onnx", "safetensors", "sklearn"]))
for command in sys.argv[1:]:
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    print(result.exit_code, result.stderr.strip())
"""


def test_missing_train_extra_error_gives_install_command(tmp_path):
    commands = ["train identifier", "export identifier --out a.onnx", "paper sizes"]
    commands += ["paper classifier-tables", "paper compare aff-1 --data a --out b"]
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT_WITHOUT_EXTRA, *commands],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    lines = process.stdout.splitlines()
    assert (len(lines), process.stderr) == (len(commands), "")
    assert all(line.startswith("1 ") and "pip install 'masthead[train]'" in line for line in lines)
    assert not any(tmp_path.iterdir())
