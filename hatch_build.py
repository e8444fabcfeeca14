"""Compiles the kernels into the wheel, with zig's C compiler, which pip brings for the build.

NMT_WHEEL names a platform of TARGETS to build for. Without it the wheel is for this machine, and
one that cannot be compiled for still gets a wheel, with no kernels.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

# A wheel's platform, and zig's name for it.
TARGETS = {
    "manylinux2014_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux2014_aarch64": "aarch64-linux-gnu.2.17",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
    "macosx_11_0_x86_64": "x86_64-macos.11.0",
    "win_amd64": "x86_64-windows-gnu",
    "win_arm64": "aarch64-windows-gnu",
}


class Kernels(BuildHookInterface):
    def initialize(self, version, build_data):
        named = os.environ.get("NMT_WHEEL")
        if named and named not in TARGETS:
            raise ValueError(f"NMT_WHEEL must be one of: {', '.join(TARGETS)}.")
        platform = named or next((tag for tag in platform_tags() if tag in TARGETS), None)
        if platform is None:
            return
        building = runpy.run_path(str(Path(self.root, "nmt/fast/builds.py")))
        self._scratch = tempfile.mkdtemp()
        folder = building["BUILT"] if version == "editable" else Path(self._scratch)
        try:
            fill(folder, building["builds_for"], TARGETS[platform])
        except (OSError, subprocess.CalledProcessError) as error:
            said = getattr(error, "stderr", b"").decode(errors="replace") or str(error)
            if named:
                raise RuntimeError(said) from None
            self.app.display_warning(f"The kernels could not be compiled: {said}")
            return
        if version != "editable":
            build_data["force_include"][str(folder)] = "nmt/fast/built"
            build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}

    def finalize(self, version, build_data, artifact_path):
        shutil.rmtree(getattr(self, "_scratch", ""), ignore_errors=True)


def fill(folder, builds_for, target):
    """Leaves in the folder just the builds for this target."""
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-s", "-Wall"]

    def made(build):
        if (path := build.find(folder)) is None:
            content = build.compile(compiler)
            path = folder / build.file_name(content)
            path.write_bytes(content)
        return path

    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        wanted = set(pool.map(made, builds_for(target.partition("-")[0])))
    for path in set(folder.iterdir()) - wanted:
        path.unlink()
