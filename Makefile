PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# pip compiles the bytecode of a wheel, but not of an editable install.
COMPILE := $(BIN)/python -m compileall -q src assets pipelines resources

.PHONY: install demo test lint docs bench bench-scale faults offline fuzz

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'onwing needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,cluster]'
	$(COMPILE)
	touch $@

demo: install
	$(BIN)/onwing demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# mypy and import-linter cannot follow setuptools' package-dir mapping, so they read links that mirror it.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .mypy_links && mkdir -p .mypy_links/onwing
	cd .mypy_links/onwing && ln -s ../../src/onwing/* ../../assets ../../pipelines ../../resources .
	PYTHONPATH=.mypy_links $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy --package onwing

# For example: make faults OPTIONS="--seed 7 --kills 20"
faults: install
	PYTHONPATH=tests $(BIN)/python -m faults $(OPTIONS)

offline: install
	$(BIN)/python tests/offline.py

docs: install
	$(BIN)/python -m onwing.tables.dictionary > docs/tables.md

# For example: make bench-scale SCRATCH=/big/disk OPTIONS="--shape wide --size 1"
bench-scale: install
	$(BIN)/python benchmarks/scale.py $(or $(SCRATCH),$(error set SCRATCH to a folder with 50 GB free)) $(OPTIONS)

# For example: make bench ONLY="moments gates" SIZE=small SEED=7 SCRATCH=inputs
bench: .venv/peers
	@$(COMPILE)
	@$(BIN)/python benchmarks/bench.py $(if $(ONLY),--only $(ONLY)) $(if $(SIZE),--size $(SIZE)) \
		$(if $(SEED),--seed $(SEED)) $(if $(SCRATCH),--scratch "$(SCRATCH)")

.venv/peers: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]'
	touch $@

# For example: make fuzz OPTIONS="--kind xlsx --cases 500", or OPTIONS="1234 --keep cases" for one seed
fuzz: install
	PYTHONPATH=tests $(BIN)/python -m fuzz $(OPTIONS)
