"""What a rerun may delete, must keep and must refuse."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sctumor.io.output_files import MANIFEST_NAME, OutputDirectory, write_file_atomically
from sctumor.schema.errors import InputError

SUMMARY = '{"format_version": 1}'


def write_result(path, files, owner="call a"):
    with OutputDirectory(path, owner, "summary.json", outdated=["map.png"]).stage_files() as staging:
        for name, text in (files | {"summary.json": SUMMARY}).items():
            (staging / name).write_text(text)


def read_files(path):
    files = (file for file in path.rglob("*") if file.is_file() and file.name != MANIFEST_NAME)
    return {str(file.relative_to(path)): file.read_text() for file in files}


def read_archive(path):
    return {file.name: file.read_text() for file in path.glob("previous/*/*")}


def test_a_rerun_replaces_its_own_files_and_drops_outdated_ones(tmp_path):
    write_result(tmp_path / "out", {"cells.tsv": "old", "map.png": "old"})
    (tmp_path / "out/notes.txt").write_text("mine")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copyfile)  # new dates
    write_result(copy, {"cells.tsv": "new"})
    assert read_files(copy) == {"cells.tsv": "new", "summary.json": SUMMARY, "notes.txt": "mine"}


def test_an_edit_of_the_same_length_is_archived(tmp_path, caplog):
    write_result(tmp_path, {"cells.tsv": "old", "map.png": "old"})
    (tmp_path / "cells.tsv").write_text("odd")
    write_result(tmp_path, {"cells.tsv": "new"})
    assert (read_archive(tmp_path), (tmp_path / "cells.tsv").read_text()) == ({"cells.tsv": "odd"}, "new")
    assert "cells.tsv" in caplog.text


@pytest.mark.parametrize("cause", ["format 1", "another sample"])
def test_results_that_are_not_known_to_be_replaceable_are_archived(cause, tmp_path):
    write_result(tmp_path, {"cells.tsv": "old", "map.png": "old"}, "call a" if cause == "format 1" else "call b")
    if cause == "format 1":
        (tmp_path / MANIFEST_NAME).unlink()
    write_result(tmp_path, {"cells.tsv": "new"})
    assert read_archive(tmp_path) == {"cells.tsv": "old", "map.png": "old", "summary.json": SUMMARY}


@pytest.mark.parametrize("name", ["cells.tsv", "summary.json"])
def test_a_users_file_is_refused_by_name(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"has {name}, which sctumor did not write"):
        write_result(tmp_path, {"cells.tsv": "new"})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


@given(st.lists(st.tuples(st.sampled_from(["run", "edit"]), st.sampled_from(["cells.tsv", "map.png", "x"]))))
def test_no_sequence_of_runs_loses_a_users_text(tmp_path_factory, steps):
    directory, expected = tmp_path_factory.mktemp("out"), set()
    for index, (action, name) in enumerate(steps):
        if action == "edit":
            expected -= {read_files(directory).get(name)}
            (directory / name).write_text(f"user {index}")
            expected.add(f"user {index}")
        else:
            try:
                write_result(directory, {name: f"tool {index}"})
            except InputError:
                assert (directory / name).read_text() in expected
    assert {text for text in read_files(directory).values() if text.startswith("user")} == expected


def test_a_failed_write_leaves_the_old_file_and_no_new_directory(tmp_path):
    (tmp_path / "result").write_text("old")
    for path in (tmp_path / "result", tmp_path / "new/deeper/result"):
        with pytest.raises(RuntimeError), write_file_atomically(path) as partial:
            partial.write_text("half")
            raise RuntimeError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
