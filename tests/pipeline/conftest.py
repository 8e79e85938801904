import pytest
from project import Project


@pytest.fixture
def project(root, tmp_path):
    return Project(root, tmp_path)


@pytest.fixture
def one_sample(project, small):
    small.write_h5ad(project.directory / "a.h5ad")
    project.write_file("s.csv", "sample,path\na,a.h5ad\n")
    return project
