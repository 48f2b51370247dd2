# Needs only python3 (3.11 or later) and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

# Without compiled files, each Airflow process starts several times slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-fast test-airflow lint benchmark constraints

install: $(VENV)/installed

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt \
		--editable . --requirements pyproject.toml --all-extras --group dev
	touch $@

demo: install
	@$(BIN)/glue-plus demo $(ARGS)

test: install
	$(PYTEST) $(ARGS)

test-fast: install
	$(PYTEST) -m "not slow" $(ARGS)

# Tests one version of Airflow, as in `make test-airflow VERSION=2.11.0`. The package is installed as on MWAA: on Python
# 3.12, as a wheel in a plugins folder, by a requirements file that names the constraints.
CONSTRAINTS ?= ../shared/mwaa/constraints-$(VERSION).txt
# DataHub's client needs a later urllib3 than Airflow 2.11.0's constraints allow.
EXTRAS ?= tables quality iceberg delta scala openlineage $(if $(filter 2.11.0,$(VERSION)),,datahub)
# pyenv's, whose shim fails unless that version is the chosen one. Otherwise uv finds or fetches one.
PYTHON312 ?= $(lastword 3.12 $(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.12*/bin/python))
TESTS ?= tests/test_installed.py tests/unit/compat $(DAG_TESTS) $(LIBRARY_TESTS) $(SCHEDULER_TESTS)
# DAGS="run_job crawler" chooses some files of tests/dags, beside those on what differs between versions.
DAG_TESTS = $(if $(DAGS),$(patsubst %,tests/dags/test_%.py,amazon_provider run_dag state versions $(DAGS)),tests/dags)
# What depends most on the versions of pydantic, boto3 and the data libraries.
LIBRARY_TESTS = tests/unit/catalog/test_lakehouse.py tests/unit/catalog/test_library_internals.py \
	tests/unit/catalog/test_filter_meaning.py::test_iceberg_columns_that_were_added_widened_or_renamed \
	tests/unit/quality/test_sql.py tests/unit/quality/test_rules.py tests/unit/aws/test_quality_runs.py
SCHEDULER_TESTS = $(if $(filter 2.%,$(VERSION)),tests/e2e/test_lifecycle.py)
# The oldest libraries get all tests of tables and rules, but for two files that are too slow over HTTP.
ifeq ($(VERSION),2.11.0)
LIBRARY_TESTS = tests/unit/catalog --ignore tests/unit/catalog/test_write_faults.py \
	--ignore tests/unit/catalog/test_write_safety.py tests/unit/quality tests/unit/aws/test_quality_runs.py
endif
# These tests often wait, so three processes are quicker than two even on two cores.
WAITING_IN_PARALLEL = --numprocesses 3 --dist loadgroup
AIRFLOW_VENV = $(abspath $(VENV)-airflow-$(VERSION))

test-airflow: export GLUE_PLUS_LOCAL_ENV ?= $(abspath $(VENV)-local)
test-airflow: export PATH := $(PATH):$(abspath $(BIN))
test-airflow: | $(BIN)/uv
	$(if $(VERSION),,$(error Name a version of Airflow, as in: make test-airflow VERSION=2.11.0))
	$(BIN)/uv venv --quiet --clear --python $(PYTHON312) $(AIRFLOW_VENV)
	$(BIN)/uv build --quiet --wheel --out-dir $(AIRFLOW_VENV)/plugins
	printf '%s\n' '--constraint $(or $(realpath $(CONSTRAINTS)),$(CONSTRAINTS))' 'apache-airflow==$(VERSION)' \
		"$$(ls $(AIRFLOW_VENV)/plugins/*.whl)[$$(echo $(EXTRAS) | tr ' ' ,)]" > $(AIRFLOW_VENV)/requirements.txt
	$(BIN)/uv pip install --quiet --python $(AIRFLOW_VENV) --requirements $(AIRFLOW_VENV)/requirements.txt --group any-airflow
	$(AIRFLOW_VENV)/bin/glue-plus local --install
	$(AIRFLOW_VENV)/bin/pytest $(WAITING_IN_PARALLEL) -m "not engine" $(TESTS) $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy $$(find airflow_glue_plus/local/runtime/on-path -name '*.py')
	$(BIN)/lint-imports

# One benchmark, as in `make benchmark NAME=watching`. Its peers need other versions, so it has its own environment.
benchmark: | $(BIN)/uv
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(VENV)-benchmark
	@$(BIN)/uv pip install --quiet --python $(VENV)-benchmark --compile-bytecode \
		--editable . --requirements pyproject.toml --all-extras --group benchmark
	@PATH="$$PATH:$(abspath $(BIN))" AWS_ACCESS_KEY_ID=testing AWS_SECRET_ACCESS_KEY=testing AWS_DEFAULT_REGION=us-east-1 \
		AWS_ENDPOINT_URL=http://127.0.0.1:9 AWS_EC2_METADATA_DISABLED=true $(VENV)-benchmark/bin/python benchmarks/$(NAME).py

# Pins every package anew. The file names no index, so it works with any mirror.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras --group dev \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml
