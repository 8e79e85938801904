# `make demo` and `make test` set up all that they need: Python 3.14 in .tools, its packages in .venv and, if there is
# no nextflow on PATH, Nextflow in .tools. PYTHON only runs the installers.
PYTHON ?= python3
COMPILE ?= --compile-bytecode
VENV := $(CURDIR)/.venv
TOOLS := $(CURDIR)/.tools
UV := .tools/installers/bin/uv
CREATE_ENVIRONMENT := .tools/installers/bin/python tools/create_environment.py
NEXTFLOW := $(if $(shell command -v nextflow),,.tools/bin/nextflow)
RUN := PATH="$(VENV)/bin:$$PATH:$(TOOLS)/bin"
NEXTFLOW_FILES := main.nf nextflow.config $(shell find conf modules subworkflows -name '*.nf' -o -name '*.config')
# The strict parser is in the Maven jars. A Nextflow of the user's own has it as `nextflow lint`.
STRICT_JARS := $(if $(shell command -v mvn),.tools/bin/nextflow)
STRICT := $(if $(STRICT_JARS),java -cp '.tools/lib/*' tools/StrictSyntax.java,nextflow lint)
# Each outside tool has an environment of its own: the methods of --benchmark, commot, and the tests' oracles.
OUTSIDE := aeacus commot copykat_python ikarus infercnvpy kopya scmalignantfinder
ORACLES := infercnvpy torch_geometric
TEST_SETUP := .venv/test $(ORACLES:%=.tools/envs/%/installed)
# There is a worker for each core, so more threads in each would only compete.
PYTEST := $(RUN) OMP_NUM_THREADS=1 pytest --numprocesses=auto --maxprocesses=8

.PHONY: demo test test-default test-unit test-all lint lint-python lint-nextflow setup generated benchmark-envs containers
.DELETE_ON_ERROR:

demo: setup
	$(RUN) nextflow run . -profile test --outdir results

# With --jobs, the linters run beside the tests.
test: lint test-default

test-default: $(TEST_SETUP) $(NEXTFLOW)
	$(PYTEST)

test-unit: $(TEST_SETUP)
	$(PYTEST) --dist=worksteal -m 'not integration and not slow'

test-all: lint $(TEST_SETUP) $(NEXTFLOW) benchmark-envs
	$(PYTEST) --slow

lint: lint-python lint-nextflow

lint-python: .venv/test
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

lint-nextflow: $(STRICT_JARS) $(NEXTFLOW) .tools/nf-core/installed
	$(STRICT) $(NEXTFLOW_FILES)
	$(RUN) .tools/nf-core/bin/nf-core pipelines lint -k schema_lint -k schema_params -k schema_description

setup: .venv/all $(NEXTFLOW)

# The schemas, default parameters and option tables, from the options and the sheet's columns.
generated: .venv/all
	$(RUN) python tools/generate.py

# It starts outside the checkout, where pyenv would obey .python-version and may not have that version.
$(UV):
	cd / && $(PYTHON) -m venv --clear "$(TOOLS)/installers"
	.tools/installers/bin/python -m pip install --quiet py-rattler pyyaml uv

.venv/created: tools/environment.yml | $(UV)
	$(CREATE_ENVIRONMENT) .tools/python $<
	$(UV) venv --quiet --clear --seed --system-site-packages --python .tools/python/bin/python .venv
	touch $@

.venv/all .venv/test: pyproject.toml .venv/created
	$(UV) pip install --quiet $(COMPILE) --upgrade --python .venv/bin/python --editable '.[$(@F)]'
	touch $@

# GitPython 3.3 needs Git 2.42, and Debian 12 has 2.39.
.tools/nf-core/installed: .venv/created
	$(UV) venv --quiet --clear --python .tools/python/bin/python $(@D)
	$(UV) pip install --quiet --python $(@D)/bin/python nf-core==4.2.1 'gitpython<3.3'
	touch $@

.tools/bin/nextflow: tools/nextflow/pom.xml tools/nextflow/nextflow
	rm -rf .tools/lib
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(TOOLS)/lib"
	mkdir -p $(@D)
	cp tools/nextflow/nextflow $@
	cd .tools && ARCHIVE_OPTION=ArchiveClassesAtExit bin/nextflow run "$(CURDIR)" --help >/dev/null

benchmark-envs: $(OUTSIDE:%=.tools/envs/%/installed)

.tools/envs/%/installed: containers/%/environment.yml | $(UV)
	rm -rf $(@D)
	$(CREATE_ENVIRONMENT) $(@D) $<
	$(UV) pip install --quiet $(COMPILE) --no-deps --python $(@D)/bin/python --requirements $(<D)/requirements.txt
	touch $@

# All images, or IMAGES="qc cna ...". REGISTRY=... pushes them. tools/build_containers lists the other settings.
containers:
	tools/build_containers $(IMAGES)
