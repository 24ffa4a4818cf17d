import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_an_installed_copy_gets_every_file_of_the_packages():
    layout = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = ["*.py", *layout["package-data"]["*"]]
    installed = {
        ".".join([package, *file.parent.relative_to(ROOT / folder).parts])
        for package, folder in layout["package-dir"].items()
        for file in (ROOT / folder).rglob("*.py")
    }
    assert installed <= set(layout["packages"])
    files = [
        file
        for folder in layout["package-dir"].values()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
    ]
    assert [file for file in files if not any(map(file.match, patterns))] == []
