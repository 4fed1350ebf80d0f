IMAGE ?= localhost/teardown:$(shell sed -n 's/^appVersion: //p' charts/teardown/Chart.yaml)
# docker and podman take the same arguments.
BUILDER ?= buildah
STATIC_TARGET ?= $(shell uname -m)-unknown-linux-gnu

.PHONY: manifests image image-context test-image

manifests: tools
	scripts/manifests.sh .

image: image-context
	$(BUILDER) build --file Dockerfile --tag $(IMAGE) target/image

# With --target, the flag does not reach procedural macros, which cannot be static.
image-context:
	RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target $(STATIC_TARGET)
	mkdir -p target/image
	cp $(or $(CARGO_TARGET_DIR),target)/$(STATIC_TARGET)/release/teardown LICENSE target/image/
	chmod a+rx target/image/teardown

# Apart from `make test`, since it needs a release build, buildah and root.
test-image: tools image-context
	cargo test --locked --test e2e -- --ignored image::
