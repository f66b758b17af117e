import os
import shutil
import subprocess
import sys
from pathlib import Path

import prosodykit

PROBE = """
import sys
from prosodykit.features import speech_segments
was_compiled = speech_segments._overlap.load()
speech_segments._overlap.prepare()
print(was_compiled, "scipy.linalg" in sys.modules)
"""


def test_an_unwritable_install_caches_for_the_user_and_notices_any_edit(tmp_path):
    package = tmp_path / "prosodykit"
    shutil.copytree(Path(prosodykit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the cache folder's place stops even root, whom permissions do not.
    (package / "features/__pycache__").touch()
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}

    def probe():
        done = subprocess.run(
            [sys.executable, "-c", PROBE], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    assert probe()[0] == "False"
    assert probe() == ["True", "False"]
    with (package / "features/frames.py").open("a") as callee:
        callee.write("# edited\n")
    assert probe()[0] == "False"
