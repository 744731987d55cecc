"""A wheel must hold every file that the checkout runs with."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    pytest.importorskip("setuptools", "77", reason="building a wheel needs setuptools 77")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = project["tool"]["setuptools"]["package-dir"].values()
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    for folder in folders:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    files = (each for folder in folders for each in (tmp_path / folder).rglob("*"))
    expected = {f"howdah/{each.relative_to(tmp_path)}" for each in files if each.is_file()}

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)

    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("howdah/")} == expected
        (scripts,) = (name for name in wheel.namelist() if name.endswith("entry_points.txt"))
        assert "howdah = howdah.cli.main:main" in wheel.read(scripts).decode()
