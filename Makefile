PYTHON ?= python3
BIN := .venv/bin
SOURCE := cli server follow exec system formats storage planner catalog values native

.PHONY: run test lint bench fuzz fuzz-large malformed crash kills soak spill limits

## Serve a sample shop database from ./howdah-data. More options go in ARGS.
run: .venv/.core
	$(BIN)/howdah serve --data howdah-data --sample $(ARGS)

test: .venv/.test
	$(BIN)/pytest -q --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

## Time Howdah beside its peers, and write docs/performance.md. See `python -m bench --help`.
bench: .venv/.bench
	$(BIN)/python -m bench $(ARGS)

## Compare a million generated queries in each mode of running them, and on HOWDAH_ORACLE.
fuzz: .venv/.test
	HOWDAH_CHECKED=1 $(BIN)/python -m tests.fuzz --queries 1000000 $(ARGS)

## The same on a table of 60,000 rows, with the thresholds that users get.
fuzz-large: .venv/.test
	$(BIN)/python -m tests.fuzz --queries 20000 --rows 60000 --mode default --mode 'short of memory' $(ARGS)

## Send five million damaged inputs.
malformed: .venv/.test
	$(BIN)/python -m tests.malformed $(ARGS)

## Hold 200 busy connections for an hour.
soak: .venv/.test
	$(BIN)/python -m tests.server.soak $(ARGS)

## Sort, join and group 5 GB on a server with 512 MB.
spill: .venv/.test
	$(BIN)/python -m tests.storage.memory.spill $(ARGS)

## Go past each limit, and grow inputs tenfold within them.
limits: .venv/.test
	$(BIN)/python -m tests.server.limits $(ARGS)

## Kill a busy server 500 times, and check that nothing is lost.
crash: .venv/.test
	$(BIN)/python -m tests.exec.transactions.crash $(ARGS)

## Kill it 2,000 times while it also follows HOWDAH_ORACLE, keeps views and fires triggers.
kills: .venv/.test
	$(BIN)/python -m tests.follow.kills "$(HOWDAH_ORACLE)" $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Each of these files says that the extra of its name is installed.
.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@

.venv/.test .venv/.test-all .venv/.lint .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@
