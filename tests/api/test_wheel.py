import shutil
import subprocess
import sys
import zipfile

from support import ROOT

FOLDERS = [marker.parent.name for marker in ROOT.glob("*/py.typed")]


def test_the_wheel_holds_every_source_file_under_one_namespace(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {f"passdown/{f.relative_to(source)}" for f in source.rglob("*") if f.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)

    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
