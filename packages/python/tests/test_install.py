import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from meshes import ROOT

PACKAGE = ROOT / "packages/python"


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_pip_installs_it_whole_from_a_path_a_wheel_and_a_git_url(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(PACKAGE, repository / "packages/python", ignore=shutil.ignore_patterns(".*_cache", "__pycache__"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for args in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *args, cwd=repository)
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=repository / "packages/python")
    [wheel] = tmp_path.glob("*.whl")
    assert (
        wheel.name == f"agent_reach_mesh-{json.loads((ROOT / 'package.json').read_text())['version']}-py3-none-any.whl"
    )

    # The dependencies and the build's tools are those of this environment, so that no registry is needed.
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    sources = ["./repository/packages/python", wheel, f"git+file://{repository}#subdirectory=packages/python"]

    def install(number):
        target = tmp_path / f"site-{number}"
        run(*pip, "--no-cache-dir", "--target", target, sources[number], cwd=tmp_path)
        return target

    with ThreadPoolExecutor() as pool:
        targets = list(pool.map(install, range(len(sources))))
    for target in targets:
        assert sorted(path.name.split("-")[0] for path in target.iterdir()) == ["agent_reach_mesh", "reach_mesh"]
        assert files_in(target / "reach_mesh") == files_in(PACKAGE / "src/reach_mesh")
    assert (target / "reach_mesh/py.typed").exists()
    where = "import reach_mesh.types; print(reach_mesh.__file__)"
    assert run(sys.executable, "-c", where, cwd=tmp_path, PYTHONPATH=str(target)).startswith(str(target))
