//! The words by which a product is known. They confirm a right or a label, and select nothing alone.

use std::collections::BTreeSet;

use super::{Index, Node, rbac, templates};
use crate::model::{Pairs, builtin};

/// What any product may call its parts, or its API groups.
const COMMON: &str = "admin admission agent api apis app apps chart cluster cmd com config control controller \
    controllers core crd crds csi default dev driver external false gateway gatewayclass github helm ingress \
    internal io k8s kube kubernetes library main manager monitoring net network networking node operator operators \
    org pkg plane plugin policy provisioner proxy security server service services sig sigs storage system true \
    webhook webhooks yes";

/// The keys under which a label's value names a product, the likeliest to cover all of it first.
const NAMING_KEYS: [&str; 3] = [PART_OF, "app.kubernetes.io/name", INSTANCE];
pub const PART_OF: &str = "app.kubernetes.io/part-of";
/// Some GitOps tools put this one on all that they apply.
pub const INSTANCE: &str = "app.kubernetes.io/instance";

pub type Words = BTreeSet<String>;

pub fn words(text: &str) -> Words {
    let is_telling = |word: &String| {
        word.len() >= 2
            && !word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
            && !COMMON.split(' ').any(|common| common == word)
    };
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_ascii_lowercase).filter(is_telling).collect()
}

/// Without its last label, which is a top-level domain.
pub fn words_of_domain(domain: &str) -> Words {
    words(domain.rsplit_once('.').map_or(domain, |(name, _)| name))
}

/// The domain that someone has registered. Nothing for Kubernetes' own, which many products share.
pub fn registered_domain(domain: &str) -> Option<&str> {
    psl::domain_str(domain).filter(|_| !builtin::is_kubernetes_domain(domain))
}

/// A name without the common words at its end: `db` for `db-controller-manager`.
pub fn stem(mut name: &str) -> Option<&str> {
    while let Some((rest, last)) = name.rsplit_once('-')
        && words(last).is_empty()
    {
        name = rest;
    }
    (!words(name).is_empty()).then_some(name)
}

fn begins_or_ends(long: &str, short: &str, at_least: usize) -> bool {
    long == short || (short.len() >= at_least && (long.starts_with(short) || long.ends_with(short)))
}

/// Whether one of these words is like another, or its beginning or end.
pub fn has(words: &Words, other: &str) -> bool {
    words.iter().any(|word| begins_or_ends(other, word, 4) || begins_or_ends(word, other, 3))
}

/// What one workload is called.
pub struct Naming {
    /// From its name, and its images' own names.
    own: Words,
    /// From the rest of its images' paths, which may only name a vendor.
    paths: Words,
    /// Those of `paths` that an API group which it watches has too.
    vouched: Words,
}

impl Naming {
    pub fn of(index: &Index, workload: Node) -> Self {
        let (mut own, mut paths) = (words(&workload.name), Words::new());
        for image in templates::images(index, workload) {
            let is_registry = |(host, _): &(&str, &str)| host.contains(['.', ':']);
            let path = image.split_once('/').filter(is_registry).map_or(&*image, |(_, path)| path);
            let (vendor, name) = path.rsplit_once('/').unwrap_or(("", path));
            own.extend(words(name));
            paths.extend(words(vendor));
        }
        let groups: Words = rbac::groups_watched_by(index, workload).into_iter().flat_map(words_of_domain).collect();
        let vouched = paths.iter().filter(|word| has(&groups, word)).cloned().collect();
        Self { own, paths, vouched }
    }

    /// Whether it is named after an API group. Without `by_vendor`, its images' paths do not count.
    pub fn is_after_group(&self, group: &str, by_vendor: bool) -> bool {
        // A helper that many products ship is often named after one of Kubernetes' groups, with an ending.
        let allows_endings = !builtin::is_kubernetes_domain(group);
        let is_like = |word: &String, label: &String| {
            begins_or_ends(label, word, 4) || (allows_endings && begins_or_ends(word, label, 3))
        };
        let labels = words_of_domain(group);
        let mut ours = self.own.iter().chain(self.paths.iter().filter(|_| by_vendor));
        ours.any(|word| labels.iter().any(|label| is_like(word, label)))
    }

    /// Whether it has every telling word of a driver's or a class controller's name.
    pub fn spells_out(&self, controller: &str) -> bool {
        let (domain, path) = controller.split_once('/').unwrap_or((controller, ""));
        let wanted = &words_of_domain(domain) | &words(path);
        !wanted.is_empty() && wanted.iter().all(|word| has(&self.own, word) || has(&self.paths, word))
    }

    /// Whether a label names this product, as opposed to a team, a tool, a part or a version.
    pub fn is_in_label(&self, key: &str, value: &str) -> bool {
        let (domain, name) = key.split_once('/').unwrap_or(("", key));
        if ["version", "release", "chart", "revision", "hash", "by"].iter().any(|it| name.ends_with(it)) {
            return false;
        }
        let is_in_value = || words(value).iter().any(|word| has(&self.own, word) || has(&self.vouched, word));
        let is_in_key = || words_of_domain(domain).iter().any(|word| has(&self.own, word));
        ((domain.is_empty() || NAMING_KEYS.contains(&key)) && is_in_value())
            || (!builtin::is_kubernetes_domain(domain) && is_in_key())
    }

    /// Those of these labels that name it, the likeliest to cover a whole install first.
    pub fn labels<'l>(&self, labels: &'l Pairs) -> Vec<(&'l str, &'l str)> {
        let mut naming: Vec<_> = labels.iter().filter(|(key, value)| self.is_in_label(key, value)).collect();
        naming.sort_by_key(|(key, _)| (*key == INSTANCE, NAMING_KEYS.iter().position(|it| it == key).unwrap_or(2)));
        naming
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(own: &str, paths: &str) -> Naming {
        Naming { own: words(own), paths: words(paths), vouched: Words::new() }
    }

    #[test]
    fn a_group_is_matched_by_a_telling_word_or_its_beginning_or_end() {
        for (name, group) in [("widget-operator", "widget.io"), ("kubeoak", "oak.dev"), ("lark", "larkproj.io")] {
            assert!(named(name, "").is_after_group(group, false), "{name}");
        }
        assert!(!named("edge-gateway-controller", "").is_after_group("gateway.networking.k8s.io", true));
        assert!(!named("csi-backuper", "").is_after_group("backup.storage.k8s.io", true));
        assert!(!named("shell", "acme").is_after_group("acme.com", false));
        assert!(named("shell", "acme").is_after_group("acme.com", true));
    }

    #[test]
    fn a_drivers_name_must_be_spelled_out_whole() {
        assert!(named("block-csi", "acme").spells_out("block.csi.acme.com"));
        assert!(!named("block-csi", "acme").spells_out("file.csi.acme.com"));
        assert!(!named("csi-driver", "").spells_out("csi.storage.k8s.io"));
    }

    #[test]
    fn only_a_label_that_names_the_product_counts() {
        let labels = [
            ("team", "platform"),
            ("control-plane", "controller-manager"),
            ("app.kubernetes.io/managed-by", "widget"),
            ("sync.example.org/name", "widget"),
            ("widget.io/release", "devel"),
            (INSTANCE, "widget"),
            ("widget.io/system", "yes"),
            (PART_OF, "widgets"),
        ];
        let keys: Vec<_> = named("widget-controller", "")
            .labels(&labels.into_iter().collect())
            .iter()
            .map(|it| it.0.to_owned())
            .collect();
        assert_eq!(keys, [PART_OF, "widget.io/system", INSTANCE]);
    }

    #[test]
    fn a_vendor_alone_names_no_product() {
        let naming = named("canary", "acme");
        assert!(!naming.is_in_label("sync.acme.io/namespace", "tools") && !naming.is_in_label(PART_OF, "acme"));
        assert!(Naming { vouched: words("acme"), ..naming }.is_in_label(PART_OF, "acme"));
    }

    #[test]
    fn a_stem_drops_common_endings() {
        let names = ["db-controller-manager", "ingress-oak-controller", "controller-manager"];
        assert_eq!(names.map(stem), [Some("db"), Some("ingress-oak"), None]);
    }
}
