PYTHON ?= python3
VENV := $(CURDIR)/.venv
LAB := "$(VENV)/bin/python" extensions/lab/lab.py
LAB_DIR := $(or $(SLIPWAY_LAB_DIR),.lab)

export PATH := $(VENV)/bin:$(PATH)
export AWS_EC2_METADATA_DISABLED := true

.PHONY: setup up down lint test bench

setup: .venv/installed
	$(LAB) setup

.venv/installed: requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Slipway needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements-dev.txt
	touch $@

up: .venv/installed
	$(LAB) up $(if $(MANIFEST),--manifest "$(MANIFEST)")
	. "$(LAB_DIR)/env" && ansible-playbook site.yml

down:
	@if [ -e .venv/installed ]; then $(LAB) down; else echo "No lab has been started from here."; fi

lint: .venv/installed
	ruff check .
	ruff format --check .
	mypy
	ansible-lint --offline

test: setup lint
	pytest -m "not long" --numprocesses=2 --dist=loadfile --durations=15

bench: export PYTHONPATH := collections:extensions/lab:tests
bench: setup
	python tests/benchmarks/cluster_build.py
	python tests/benchmarks/migrations.py
	pytest tests/benchmarks/migration_cases.py
	pytest -m long
	python tests/benchmarks/join_storm.py
	python tests/benchmarks/join_time.py
	python tests/benchmarks/offline_plan.py
	python tests/benchmarks/edge_modules.py
	python tests/benchmarks/doctor.py
	python tests/benchmarks/prover_against_packets.py
