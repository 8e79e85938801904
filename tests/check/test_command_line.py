"""The `sctumor` command's help, usage errors and logging."""

import logging
import re

import pytest

from sctumor.cli import main, software
from sctumor.cli.commands import ARGPARSE_COMMANDS, SUMMARIES
from sctumor.schema.constants import VERSION


def test_help_leads_with_the_commands_for_users_and_lists_every_module(root, capsys):
    assert main(["--help"]) == 0
    first_section, second_section = capsys.readouterr().out.split("Commands:")[1].split("Single steps")
    first_names, second_names = (re.findall(r"^  (\w+)", text, re.M) for text in (first_section, second_section))
    assert first_names == ["run", "check", "integrate", "spatial", "subpopulations", "survival", "explain"]
    paths = (root / "bin/sctumor/cli").glob("[!_]*.py")
    modules = [path.stem for path in paths if re.search(r"^def (command|add_arguments)\(", path.read_text(), re.M)]
    assert sorted(first_names + second_names) == sorted(modules)


@pytest.mark.parametrize("name", [name for name in SUMMARIES if name not in ARGPARSE_COMMANDS])
def test_each_command_has_help(name, capsys):
    assert main([name, "-h"]) == 0
    assert capsys.readouterr().out.startswith(f"Usage: sctumor {name} ")


def test_a_reference_condition_that_the_sheet_lacks_is_refused_before_any_work(tmp_path, capsys):
    (sheet := tmp_path / "s.csv").write_text("sample,path,condition\na,s.csv,Before\n")
    assert [main(["check", str(sheet), f"--reference-condition={name}"]) for name in ("before", "befor")] == [0, 2]
    assert "'befor', which is no condition" in capsys.readouterr().err


def test_the_version(capsys):
    assert (main(["--version"]), capsys.readouterr().out) == (0, f"{VERSION}\n")


@pytest.mark.parametrize(
    ("arguments", "messages"),
    [
        (["run", "a.h5ad", "--outdir", "out", "--max_epochs=3"], ["--max_epochs", "Did you mean", "--max-epochs"]),
        (["spacial"], ["Did you mean 'spatial'?"]),
        (["check", "s.csv", "--device", "tpu"], ["--device", "'auto', 'cpu', 'cuda'"]),
        (
            ["check", "s.csv", "--max-mito-percent=300", "--seed=-1"],
            [
                "seed is -1; it must be at least 0 and",
                "max_mito_percent is 300.0; it must be at least 0 and at most 100.",
            ],
        ),
    ],
)
def test_a_bad_argument_is_named(arguments, messages, capsys):
    assert main(arguments) == 2
    error_text = capsys.readouterr().err
    assert [message for message in messages if message not in error_text] == [], error_text


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["software", "gensim"], ["warning"]),
        (["--verbose", "software", "gensim"], ["info", "warning"]),
        (["software", "gensim", "--verbose"], ["info", "warning"]),
    ],
)
def test_warnings_reach_stderr_and_verbose_adds_info(arguments, expected, monkeypatch, capsys):
    logger = logging.getLogger("sctumor.example")
    monkeypatch.setitem(software.CHECKS, "gensim", lambda: (logger.info("info"), logger.warning("warning")))
    assert main(arguments) == 0
    assert capsys.readouterr().err.splitlines() == [f"sctumor: {line}" for line in expected]
