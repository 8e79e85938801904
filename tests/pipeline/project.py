"""A copy of the repository that a test may edit, and run through real Nextflow."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd


class Results:
    def __init__(self, outdir):
        self.outdir = outdir

    def read_table(self, name, index=None):
        return pd.read_csv(self.outdir / name, sep="\t", index_col=index)

    def read_json(self, name):
        return json.loads((self.outdir / name).read_text())

    def read_summary(self, sample):
        return self.read_json(f"samples/{sample}/summary.json")

    def read_samples(self):
        return self.read_table("cohort/samples.tsv", "sample")

    def read_files(self, name=""):
        """The content of each file in the directory `name`, by relative path."""
        directory = self.outdir / name
        return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}

    def read_archive(self):
        return {name.split("/", 1)[1]: content for name, content in self.read_files("previous").items()}

    def read_trace(self):
        """Indexed by each task's name without its workflow."""
        return self.read_table("pipeline_info/execution_trace.txt", "name").rename(lambda name: name.split(":")[-1])

    def list_tasks(self, status="COMPLETED"):
        trace = self.read_trace()
        return sorted(trace.index[trace["status"] == status])


class Project(Results):
    def __init__(self, root, directory):
        super().__init__(directory / "out")
        self.directory, self.source = directory, directory / "pipeline"
        for name in ("assets", "bin", "conf", "containers", "modules", "subworkflows"):
            shutil.copytree(root / name, self.source / name)
        for name in ("main.nf", "nextflow.config", "nextflow_schema.json"):
            shutil.copy(root / name, self.source)
        search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], str(root / ".tools/bin")])
        self.environment = os.environ | {"PATH": search_path}

    def write_file(self, name, text):
        (self.directory / name).write_text(text, encoding="utf-8")

    def edit_source(self, *names, line="# edited"):
        """Append `line` to these files of the package."""
        for name in names:
            path = self.source / "bin/sctumor" / name
            path.write_text(f"{path.read_text()}{line}\n")

    def start_pipeline(self, *arguments):
        command = ["nextflow", "run", self.source, "-ansi-log", "false", "--outdir", "out", *arguments]
        # Options arrive as strings, as they do under the strict parser.
        env = self.environment | {"NXF_DISABLE_PARAMS_TYPE_DETECTION": "true", "LC_ALL": "C.UTF-8"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.directory, env=env, text=True, start_new_session=True, **pipes)

    def run_pipeline(self, *arguments, expect_success=True, timeout=900):
        process = self.start_pipeline(*arguments)
        try:
            log = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        assert (process.returncode == 0) == expect_success, log
        return log

    def run_command(self, command, **options):
        """Another command, such as `nextflow config`, with the same PATH."""
        env = self.environment | options.pop("env", {})
        return subprocess.run(command, cwd=self.directory, env=env, capture_output=True, text=True, **options)
