PYTHON ?= python3
BIN := .venv/bin
QUERIES ?= ../shared/yardstick/queries/tpch

.PHONY: run test lint bench fuzz crash

## Serve a sample shop database from ./howdah-data. More options go in ARGS.
run: .venv/.core
	$(BIN)/howdah serve --data howdah-data --sample $(ARGS)

test: .venv/.test
	$(BIN)/pytest -q $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

## TPC-H over the wire, beside DuckDB; each rule on and off; the protocol beside buenavista.
## QUERIES is a folder with schema.sql and q01.sql to q22.sql.
bench: .venv/.bench
	$(BIN)/python -m bench.tpc --queries $(QUERIES) $(ARGS)
	$(BIN)/python -m bench.rules
	$(BIN)/python -m bench.transfer

## Compare generated queries with the rules on, with them off, and on the server in HOWDAH_ORACLE.
fuzz: .venv/.test
	$(BIN)/python -m tests.fuzz --queries 100000 $(ARGS)

## Kill a busy server 500 times, and check that nothing is lost.
crash: .venv/.test
	$(BIN)/python -m tests.exec.transactions.crash $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Each of these files says that the extra of its name is installed.
.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
