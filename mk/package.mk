IMAGE ?= localhost/teardown:$(shell sed -n 's/^appVersion: //p' charts/teardown/Chart.yaml)
# docker and podman take the same arguments.
BUILDER ?= buildah
# `dev` builds the image in a fraction of the time, and several times as large.
PROFILE ?= release
# What `make test-node` needs of Debian.
NODE_PACKAGES := buildah containerd crun busybox-static containernetworking-plugins nftables iproute2 procps

.PHONY: manifests image image-context test-node node-packages

manifests: tools
	scripts/manifests.sh .

image: image-context
	$(BUILDER) build --file Dockerfile --tag $(IMAGE) target/image

image-context:
	cargo rustc --locked --profile $(PROFILE) --bin teardown -- -C target-feature=+crt-static
	mkdir -p target/image
	cp $(or $(CARGO_TARGET_DIR),target)/$(subst dev,debug,$(PROFILE))/teardown LICENSE target/image/
	chmod a+rx target/image/teardown

# Apart from `make test`, since it needs root.
test-node: tools image-context
	scripts/test-node.sh $(IMAGE) target/image $(TEST)

node-packages:
	dpkg --status $(NODE_PACKAGES) >/dev/null 2>&1 || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $(NODE_PACKAGES); }
