import shutil
import subprocess
import sys
import zipfile

from tests.support.environments import ROOT


def test_the_wheel_holds_its_data_and_states_the_terms_of_the_weights(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "vinescan", source / "vinescan")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*build, "--wheel-dir", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        sizes = {entry.filename: entry.file_size for entry in wheel.infolist()}
        metadata = wheel.read(next(name for name in sizes if name.endswith("METADATA"))).decode()
    models = [
        f"vinescan/models/{m}.{kind}"
        for m in ("scout", "berry", "leaf")
        for kind in ("onnx", "md", "yaml")
    ]
    assert {
        *models,
        "vinescan/msg/Observation.msg",
        "vinescan/report/map.js",
        "vinescan/leaf/advice.yaml",
    } <= set(sizes)
    assert not any(name.endswith(".pt") for name in sizes)
    assert sum(sizes[name] for name in models) < 20e6
    assert "not Apache-2.0" in metadata.split("\n\n")[0]
