"""Each package is built once, and installed outside the checkout."""

import sys

import pytest
from support.command import ROOT
from support.processes import output


def install_with_pip(folder, requirement):
    output(sys.executable, "-m", "venv", "--without-pip", folder)
    output(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", requirement)
    return folder


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """It is built from the source archive, so it tests that too."""
    folder = tmp_path_factory.mktemp("dist")
    output(ROOT / "tools/build-wheel.sh", folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def from_wheel(wheel, tmp_path_factory):
    return install_with_pip(tmp_path_factory.mktemp("wheel"), wheel)


@pytest.fixture(scope="session")
def from_git(tmp_path_factory):
    return install_with_pip(tmp_path_factory.mktemp("git"), f"git+{ROOT.as_uri()}")


@pytest.fixture(scope="session")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpack")
    output("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder)
    return next(folder.glob("*.deb"))


@pytest.fixture(scope="session")
def from_deb(deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"
