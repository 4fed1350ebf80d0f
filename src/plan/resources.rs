//! Objects that a request names one by one: `target.resources`, `orphan` and companions.

use super::{
    scope::{Role, Scope, is_ours},
    view::{KindView, Node, Nodes},
};
use crate::{
    api::{Finding, Operator, Reason, ResourceFilter, Selector},
    model::{Object, Pairs, builtin},
    profiles::has_labels,
    text::{nearest, some_of},
};

impl Selector {
    pub fn matches(&self, labels: &Pairs) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| {
                let value = labels.get(&requirement.key);
                let listed = value.is_some_and(|value| requirement.values.iter().any(|listed| listed == value));
                match requirement.operator {
                    Operator::In => listed,
                    Operator::NotIn => !listed,
                    Operator::Exists => value.is_some(),
                    Operator::DoesNotExist => value.is_none(),
                }
            })
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|requirement| &requirement.key))
    }
}

impl ResourceFilter {
    pub(super) fn covers(&self, view: &KindView) -> bool {
        let kind = &view.listing.kind;
        let is_named = |name: &String| name.eq_ignore_ascii_case(&kind.kind) || name.eq_ignore_ascii_case(&kind.plural);
        self.group.as_ref().is_none_or(|group| *group == kind.group)
            && self.kind.as_ref().map_or(view.is_custom && kind.namespaced, is_named)
    }

    fn admits(&self, object: &Object) -> bool {
        (self.namespace == "*" || self.namespace == object.namespace)
            && self.name.as_ref().is_none_or(|name| *name == object.name)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&object.labels))
    }
}

impl<'a> Scope<'a> {
    pub fn filter_matches(&self, filter: &ResourceFilter, node: Node) -> bool {
        filter.covers(self.view.kind_of(node)) && filter.admits(&node)
    }

    fn matching(&self, filter: &ResourceFilter) -> Vec<Node<'a>> {
        let kinds = self.view.kinds().iter().filter(|kind| filter.covers(kind));
        kinds.flat_map(|kind| self.view.nodes_of(kind)).filter(|node| filter.admits(node)).collect()
    }

    pub fn select_resources(&mut self) {
        let mut named: Nodes = self.pinned(|role| role == Role::Resource).into_keys().collect();
        for filter in self.spec.target.resources.iter().filter(|_| self.input.record.is_none()) {
            self.check_kind(filter, "target.resources", self.spec.allow_empty);
            named.extend(self.matching(filter));
        }
        for node in named {
            if is_ours(&node) {
                let remedy = "Make a request with a narrower target".into();
                self.block(node, Reason::OwnInstall, "it is part of teardown itself".into(), remedy);
            } else if !self.spec.cleans_up() && node.is_any(&builtin::VOLUMES) {
                self.keep(node, "Orphan keeps volumes and claims");
            } else {
                self.members.insert(node, Role::Resource);
                if self.view.is_custom(node) {
                    self.kinds.insert(node.object.kind.name());
                    self.groups.insert(&node.object.kind.group);
                }
            }
        }
    }

    /// A filter that is misspelt or ambiguous must not pass for one that matches nothing.
    fn check_kind(&mut self, filter: &ResourceFilter, field: &str, may_be_absent: bool) {
        let Some(name) = &filter.kind else { return };
        let all = || self.view.kinds().iter();
        let kinds: Vec<_> = all().filter(|kind| filter.covers(kind)).map(|kind| &kind.listing.kind).collect();
        let (problem, remedy) = match kinds[..] {
            [] if may_be_absent => return,
            [] => {
                let near = nearest(name, all().map(|kind| &*kind.listing.kind.kind));
                let near = near.and_then(|near| self.view.kinds_named(near).next()).map(|near| &near.listing.kind);
                let guess = near.map(|near| format!(", such as kind: {} with group: \"{}\"", near.kind, near.group));
                ("the cluster has no such kind", format!("Write a kind that it serves{}", guess.unwrap_or_default()))
            }
            [kind] if !kind.namespaced && filter.namespace != "*" => {
                ("it is cluster-scoped", "Write namespace: \"*\"".to_owned())
            }
            [_] => return,
            _ if field == "orphan" => return,
            _ => (
                "several groups have such a kind",
                format!("Write its group: {}", some_of(kinds.iter().map(|k| &k.group))),
            ),
        };
        self.blockers.push(Finding::general(
            Reason::UnknownKind,
            format!("{field} names {name}, but {problem}"),
            remedy,
        ));
        self.wake_on_kind(builtin::CRD, "", "");
    }

    /// What profiles tie to these objects, and to those in turn.
    pub fn companions_of(&self, anchors: &Nodes<'a>) -> Nodes<'a> {
        let view = self.view;
        let mut followers = Vec::new();
        for kind in view.kinds().iter().filter(|kind| kind.known.references.iter().any(|r| r.follows)) {
            for node in view.nodes_of(kind).filter(|node| !anchors.is_empty() && !anchors.contains(node)) {
                followers.extend(self.links(node, |rule| rule.follows).into_iter().filter_map(|l| Some((node, l.to?))));
            }
        }
        let (mut found, mut pending): (_, Vec<_>) = (Nodes::new(), anchors.iter().copied().collect());
        while !pending.is_empty() {
            let mut tied = Vec::new();
            for node in pending {
                let is_taken = |labels, to: &Node| has_labels(&to.labels, labels, self.namespace());
                let links = self.links(node, |rule| rule.takes.is_some());
                tied.extend(links.iter().filter_map(|l| {
                    l.to.filter(|to| l.rule.and_then(|r| r.takes.as_ref()).is_some_and(|labels| is_taken(labels, to)))
                }));
            }
            tied.extend(
                followers.iter().filter(|(_, to)| anchors.contains(to) || found.contains(to)).map(|(node, _)| node),
            );
            tied.retain(|&node| !anchors.contains(&node) && !is_ours(&node) && found.insert(node));
            pending = tied;
        }
        found
    }

    pub fn take_companions(&mut self) {
        let mut anchors: Nodes = self.with_role(Role::is_resource).into_iter().collect();
        let pinned: Vec<_> = self.pinned(|role| role == Role::Companion).into_keys().collect();
        anchors.extend(&pinned);
        for node in self.companions_of(&anchors).into_iter().chain(pinned) {
            // A package's CRDs are install, and need a target that names an install.
            let policy_keeps = self.spec.crd_policy == Some(crate::api::CrdPolicy::Keep);
            if self.view.is_custom(node) && !policy_keeps && !self.kept.contains_key(&node) {
                self.members.entry(node).or_insert(Role::Companion);
            }
        }
    }

    /// Under `Delete`: sets aside what `orphan` lists, with all that it made.
    pub fn apply_exceptions(&mut self) {
        let view = self.view;
        let mut pending = Vec::new();
        for filter in &self.spec.orphan {
            let listed = self.matching(filter);
            if !self.has_started() {
                self.check_kind(filter, "orphan", false);
                self.report_unused_exception(filter, listed.is_empty());
            }
            pending.extend(listed);
        }
        let listed = pending.clone();
        // What a released object made has lost its owner, but must still be spared.
        pending.extend(std::mem::take(&mut self.exempt));
        while let Some(node) = pending.pop() {
            if self.exempt.insert(node) {
                pending.extend(view.dependents(node).iter().chain(&self.applied(node)));
            }
        }
        for node in self.exempt.clone() {
            if self.role(node) == Some(Role::Install) && listed.contains(&node) {
                self.keep(node, "orphan lists it");
            }
        }
    }

    fn report_unused_exception(&mut self, filter: &ResourceFilter, unused: bool) {
        let message = format!("orphan lists {}, which matches nothing", serde_json::json!(filter));
        match &filter.name {
            Some(name) if unused => {
                let remedy = "Correct the entry or remove it: a misspelt one would not protect its object";
                self.blockers.push(Finding::general(Reason::InvalidRequest, message, remedy));
                for kind in self.view.kinds().iter().filter(|kind| filter.covers(kind)) {
                    self.wake_on_kind(kind.listing.kind.name(), "", name);
                }
            }
            None if unused => self.warnings.push(format!("{message}.")),
            _ => {}
        }
    }
}
