# Random clusters, requests and faults. `make soak SEED=N SCENARIOS=1` replays one.
SEED ?= $(shell date +%s)
SCENARIOS ?= 500
# How many control planes run at once.
JOBS ?= $(shell nproc)

.PHONY: soak

soak: tools
	SOAK_SEED=$(SEED) SOAK_SCENARIOS=$(SCENARIOS) SOAK_JOBS=$(JOBS) cargo test --locked --test e2e soak:: -- --nocapture
