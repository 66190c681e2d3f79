"""`./run`, with a stand-in for the conda client, since a real environment takes minutes."""

import shutil

import pytest
from support import ROOT

CLIENT = """\
#!/bin/sh
echo made >> "$(dirname "$0")/log"
sleep 0.3
mkdir -p "$5/bin" && printf '#!/bin/sh\\n' > "$5/bin/python" && chmod +x "$5/bin/python"
"""


@pytest.fixture
def checkout(project):
    project.write("a checkout/environment.yml", "").write("a checkout/pyproject.toml", "")
    (project.write("bin/mamba", CLIENT) / "bin/mamba").chmod(0o755)
    for tool in [
        "bash",
        "sh",
        "cat",
        "cksum",
        "dirname",
        "readlink",
        "mkdir",
        "rm",
        "cp",
        "tail",
        "sleep",
        "chmod",
        "perl",
    ]:
        (project / "bin" / tool).symlink_to(shutil.which(tool))
    return shutil.copy(ROOT / "run", project / "a checkout"), {"PATH": str(project / "bin")}


def test_the_environment_is_made_once_and_again_when_its_file_changes(project, checkout):
    run, env = checkout
    both = [project.start(run, "sh", "-c", "pwd -P; exit 7", env=env) for _ in range(2)]
    for process in both:
        assert process.communicate()[0].endswith(f"{project.path.resolve()}\n")
        assert process.returncode == 7
    assert (project / "bin/log").read_text() == "made\n"
    project.write("a checkout/environment.yml", "# changed")
    assert (
        ".environment/prefix/lib/R"
        in project.command(run, "sh", "-c", "echo $R_HOME", env=env).output
    )
    assert (project / "bin/log").read_text() == "made\nmade\n"


def test_a_missing_or_failing_client_is_named(project, checkout):
    run, env = checkout
    project.write("bin/mamba", "#!/bin/sh\necho no such package; exit 1")
    project.command(run, "true", env=env).red("no such package", "could not make the environment")
    (project / "bin/mamba").unlink()
    project.command(run, "true", env=env).red("Install one of them")
