use std::collections::BTreeSet;

/// One verb on one resource, and where it is used.
#[derive(Clone, Debug, PartialEq)]
pub struct Right {
    pub verb: &'static str,
    pub group: String,
    /// A plural, or a subresource such as `widgets/status`.
    pub resource: String,
    /// `None` is the whole cluster.
    pub namespaces: BTreeSet<Option<String>>,
}
