.PHONY: bench

# `make bench ROWS="flux-3000 restore" RUNS=5` runs some rows; `ROWS=list` names them all.
RUNS ?= 3

bench: tools
	GOGC=100 RUNS=$(RUNS) cargo bench --locked --bench compare -- $(ROWS)
