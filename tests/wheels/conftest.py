"""Real wheels, installs and emulators, on x86 Debian with qemu-user. `make test-slow` runs them."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Builds one, from a source archive and with no system compiler."""
    folder = tmp_path_factory.mktemp("wheels")
    subprocess.run([*UV, "build", "--sdist", "-o", folder, ROOT], check=True)

    @functools.cache
    def build(platform):
        environment = os.environ | {"NMT_WHEEL": platform, "CC": "no-such-compiler"}
        command = [*UV, "build", "--wheel", "-o", folder, *folder.glob("*.tar.gz")]
        subprocess.run(command, env=environment, check=True)
        (built,) = folder.glob(f"*-py3-none-{platform}.whl")
        return built

    return build


@pytest.fixture(scope="session")
def slim(wheel, tmp_path_factory):
    """The Python of an install for translating only, made as the guide says."""
    folder = tmp_path_factory.mktemp("slim")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [folder / "bin/pip", "install", "--quiet"]
    subprocess.run([*install, "-r", ROOT / "requirements-translate.txt"], check=True)
    subprocess.run([*install, "--no-deps", wheel("manylinux2014_x86_64")], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="session")
def arm(wheel, tmp_path_factory):
    """qemu's arguments for the same install on Debian's Python for ARM, which is only unpacked."""
    root, apt = tmp_path_factory.mktemp("arm"), tmp_path_factory.mktemp("apt")
    for name in ("lists/partial", "archives/partial"):
        (apt / name).mkdir(parents=True)
    (apt / "status").touch()
    options = [f"Dir::State={apt}", f"Dir::State::status={apt}/status", f"Dir::Cache={apt}"]
    options += ["APT::Architecture=arm64", "APT::Architectures=arm64", "Debug::NoLocking=1"]
    apt_get = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
    subprocess.run([*apt_get, "update"], check=True)
    wanted = ["--download-only", "--no-install-recommends", "python3", "libstdc++6"]
    subprocess.run([*apt_get, "install", *wanted], check=True)
    for package in apt.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, root], check=True)
    python = (root / "usr/bin/python3").resolve()
    install = [*UV, "pip", "install", "--target", root / "usr/lib/python3/dist-packages"]
    install += ["--python-platform", "aarch64-manylinux_2_28"]
    install += ["--python-version", python.name.removeprefix("python")]
    subprocess.run([*install, "-r", ROOT / "requirements-translate.txt"], check=True)
    subprocess.run([*install, "--no-deps", wheel("manylinux2014_aarch64")], check=True)
    return ["-L", root, python]
