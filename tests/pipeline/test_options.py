"""Sheets and options that stop the pipeline. tests/check has the messages that Python makes."""

import pytest


def test_a_bad_sheet_stops_the_run_with_all_its_problems(project):
    project.write_file("s.csv", "sample,path,organism\na,nowhere.h5ad,\na,s.csv,rat\nb,$HOME,\n")
    (project.directory / "$HOME").touch()
    log = project.run_pipeline("--input", "s.csv", expect_success=False)
    for problem in (
        "4 problem(s)",
        "has a '$' in its path",
        "row 2, column path",
        "row 3, column sample",
        "row 3, column organism",
    ):
        assert problem in log
    assert "MALIGNANT_CELLS" not in log
    assert "ERROR" not in log


@pytest.mark.parametrize(
    ("arguments", "messages"),
    [
        (["--max_mito_percent", "300", "--bin_microns", "1"], ["max_mito_percent is 300.0;", "bin_microns is 1;"]),
        (
            ["--benchmark", "--benchmark_tools", "t.csv", "--benchmark_predictions", "p.csv", "-stub"],
            ["missing_model does not exist", "'OV13' is not in the sheet"],
        ),
        *(
            pytest.param(arguments, [message], marks=pytest.mark.slow)
            for arguments, message in [
                (["--benchmark", "--benchmark_methods", "kopia"], "'kopia' is not a method"),
                (["--normal_reference", "t.csv"], "--normal_reference cannot be used. t.csv is not a table"),
                (["--signatures", "none.gmt"], "none.gmt does not exist"),
                (["--survival_clinical", "t.csv"], "The bulk cohort cannot be used. t.csv has no header line"),
            ]
        ),
    ],
)
def test_a_bad_option_stops_the_run(arguments, messages, project):
    project.write_file("t.csv", "sample,method,path,model\nOV13,ikarus,t.csv,missing_model\n")
    project.write_file("p.csv", "sample,method,path\nOV13,other,t.csv\n")
    log = project.run_pipeline("-profile", "test", *arguments, expect_success=False)
    assert [message for message in messages if message not in log] == [], log
    assert "ERROR" not in log


def test_every_mistyped_option_is_named_at_once(project):
    arguments = [
        "--resume",
        "--explain",
        "maybe",
        "--seed",
        "1.5",
        "--resolution",
        "0,5",
        "--wholly-unknown",
        "--queue",
    ]
    arguments += ["--min_gene", "3", "--signaling_engine", "comot"]
    log = project.run_pipeline("-profile", "test", *arguments, expect_success=False)
    messages = [
        "takes one dash: -resume.",
        "--explain is 'maybe'; use true or false.",
        "--seed is '1.5'; it must be a whole number.",
        "--resolution is '0,5'; it must be a number.",
        "--whollyUnknown is not an option.",
        "--queue needs a value.",
        "Did you mean --min_genes?",
        "use one of sctumor, commot",
    ]
    assert [message for message in messages if message not in log] == []


def test_help_lists_the_options(project):
    assert "--cna_engine" in project.run_pipeline("--help")
