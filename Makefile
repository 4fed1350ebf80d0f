# The Kubernetes that tests and the demo run against. 1.30.3 is the oldest that is tested.
K8S_VERSION ?= 1.34.3
TOOLS ?= $(CURDIR)/.tools/kubernetes-$(K8S_VERSION)
PACKAGES := kubernetes-server=$(K8S_VERSION) kubernetes-client=$(K8S_VERSION) etcd kubernetes-helm flux=2.8.8 openssl
# Each test has a control plane of its own, and spends much of its time waiting for it.
TEST_THREADS ?= $(shell echo $$(($$(nproc) * 2)))

export PATH := $(TOOLS)/bin:$(PATH)

.PHONY: test demo picture crds tools

# `make test TEST=flux` runs the tests whose names hold that word.
test: tools $(TOOLS)/bin/promtool
	cargo test --locked --no-fail-fast -- --test-threads $(TEST_THREADS) $(TEST)

demo: tools
	cargo build --locked
	scripts/demo.sh $(or $(CARGO_TARGET_DIR),target)/debug/teardown

picture: tools
	cargo build --locked
	scripts/picture.sh $(or $(CARGO_TARGET_DIR),target)/debug/teardown >docs/run.svg

crds:
	cargo run --locked -- crds crds
	$(MAKE) manifests

tools: $(TOOLS)/bin/kube-apiserver

$(TOOLS)/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "micromamba is needed for the test tools: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(TOOLS) --override-channels --channel conda-forge $(PACKAGES)

# conda-forge's prometheus lacks promtool, so it comes from PATH or is unpacked from Debian's package.
$(TOOLS)/bin/promtool: | tools
	@if command -v promtool >/dev/null; then ln -sf "$$(command -v promtool)" $@; \
	elif cd $(TOOLS) && { apt-get download promtool || apt-get download prometheus; } >/dev/null 2>&1; then \
		dpkg-deb --fsys-tarfile prom*.deb | tar -x --strip-components 2 ./usr/bin/promtool && rm prom*.deb; \
	else echo "promtool is needed for the tests: install your system's prometheus package" >&2; exit 1; fi

-include mk/*.mk
