//! What a request asks for, read once from its spec, and what it has done so far.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    api::{
        self, Command, CrdPolicy, Finalizers, Force, HelmRelease, InUsePolicy, NamespacePolicy, Namespaces, Remedy,
        RequestSpec, ResourceFilter, Root, SharedManagerPolicy, profile::ProfileSpec,
    },
    index::{Index, IndexedKind, Node, labels::LabelMatcher},
    model::{ApiError, Object, Uid},
    profiles::Catalog,
    record::{Action, Member, Record, Role},
    text::fits,
};

pub struct Input<'a> {
    pub name: &'a str,
    pub spec: &'a RequestSpec,
    pub catalog: &'a Catalog,
    /// Absent until the first write.
    pub record: Option<&'a Record>,
    /// Where the operator keeps its records, when it is the operator that asks.
    pub own_namespace: Option<&'a str>,
    /// The command that repeats this run, when it is the command line that asks and that can be pasted.
    pub command: Option<&'a Command>,
    pub history: &'a History,
}

/// What this process has seen of its own writes. Losing it costs a retry, no more.
#[derive(Default)]
pub struct History {
    /// The last failed write to each object.
    pub failures: BTreeMap<Uid, FailedWrite>,
    /// Webhooks that a write has found dead.
    pub dead_webhooks: BTreeSet<String>,
    /// The names of the webhooks and CRDs that were removed or repaired ahead of everything else.
    pub repaired: BTreeSet<String>,
    /// The namespaces whose deletion was accepted.
    pub deleted_namespaces: BTreeSet<Uid>,
    /// The workloads that have had their time for a cleanup with no finalizer.
    pub waited_for: BTreeSet<Uid>,
    /// The name of the Pod that this process runs in, if any.
    pub own_pod: Option<String>,
    /// Whether a trial has shown that nothing puts finalizers and owners back.
    pub probed: bool,
    /// How long nothing has moved.
    pub idle: Duration,
}

pub struct FailedWrite {
    /// That of its step.
    pub action: Option<Action>,
    pub error: ApiError,
}

pub struct Intent<'a> {
    pub name: &'a str,
    /// For what needs no reading: `allow`, the account, and the expressions of profiles.
    pub spec: &'a RequestSpec,
    pub target: Target<'a>,
    /// Whether controllers clean up, which takes an explicit `Delete`.
    pub cleans_up: bool,
    /// Whether they were to when the teardown began.
    pub promised_cleanups: bool,
    /// What `orphan` lists.
    pub exceptions: Vec<Filter<'a>>,
    pub crd_policy: Option<CrdPolicy>,
    pub namespace_policy: NamespacePolicy,
    pub in_use_policy: InUsePolicy,
    pub suspends_shared_managers: bool,
    /// The field manager that `handOver` names.
    pub hand_over: Option<&'a str>,
    pub runs_hooks: bool,
    pub finalizers: Finalizers,
    /// For each entry of `finalizers.force`, its name and the objects that it is limited to.
    forced: Vec<(&'a str, Vec<Filter<'a>>)>,
    pub stuck_after: Duration,
    /// The same, only if the request states it.
    pub stated_stuck_after: Option<Duration>,
    pub allows_empty: bool,
    pub own_namespace: Option<&'a str>,
    command: Option<&'a Command>,
    pub record: Option<&'a Record>,
    pub history: &'a History,
}

pub enum Target<'a> {
    Install(Install<'a>),
    /// Only these go, while their controllers run on.
    Objects(Vec<Filter<'a>>),
    /// These go with all that is in them, while the controllers outside run on.
    Namespaces(&'a Namespaces),
    /// What holds something outside goes, if kube-system has this UID.
    Cluster(&'a str),
    /// These go from the objects that have them.
    Entries(&'a [api::ListEntry]),
}

pub struct Install<'a> {
    pub namespace: Option<&'a str>,
    /// Each profile that the request names, unless there is no such profile.
    pub profiles: Vec<(&'a str, Option<&'a ProfileSpec>)>,
    /// The first is that of the install namespace.
    pub parts: Vec<Part<'a>>,
    pub api_groups: &'a [String],
    pub crds: &'a [String],
    pub roots: &'a [Root],
}

pub struct Part<'a> {
    pub namespace: Option<&'a str>,
    pub helm_release: Option<&'a HelmRelease>,
    pub selector: Option<LabelMatcher>,
    /// Each as `Kind/name`.
    pub workloads: &'a [String],
}

pub struct Filter<'a> {
    pub spec: &'a ResourceFilter,
    selector: Option<LabelMatcher>,
}

impl<'a> Intent<'a> {
    pub fn resolve(input: &Input<'a>) -> Self {
        let Input { name, spec, catalog, record, own_namespace, command, history } = *input;
        let filters = |filters: &'a [ResourceFilter]| filters.iter().map(Filter::new).collect::<Vec<_>>();
        let target = if let Some(namespaces) = &spec.target.namespaces {
            Target::Namespaces(namespaces)
        } else if let Some(cluster) = &spec.target.cluster {
            Target::Cluster(&cluster.uid)
        } else if !spec.target.entries.is_empty() {
            Target::Entries(&spec.target.entries)
        } else if spec.target.resources.is_empty() {
            let namespace = spec.target.install_namespace.as_deref();
            let api::Target { helm_release, selector, workloads, also, .. } = &spec.target;
            let more = also.iter().map(|it| (it.namespace.as_deref(), &it.helm_release, &it.selector, &it.workloads));
            let parts = [(None, helm_release, selector, workloads)].into_iter().chain(more);
            let parts = parts.map(|(own_namespace, helm_release, selector, workloads)| Part {
                namespace: own_namespace.or(namespace),
                helm_release: helm_release.as_ref(),
                selector: LabelMatcher::new(&json!(selector)),
                workloads,
            });
            Target::Install(Install {
                namespace,
                profiles: spec.target.profiles.iter().map(|name| (&**name, catalog.get(name))).collect(),
                parts: parts.collect(),
                crds: &spec.target.crds,
                api_groups: &spec.target.api_groups,
                roots: &spec.target.roots,
            })
        } else {
            Target::Objects(filters(&spec.target.resources))
        };
        let forced = spec.finalizers.iter().flat_map(|finalizers| &finalizers.force);
        Self {
            name,
            spec,
            target,
            runs_hooks: spec.cleans_up() && spec.helm_hooks == Some(api::HelmHooks::Run),
            cleans_up: spec.cleans_up(),
            promised_cleanups: record.map_or(spec, |record| &record.header.spec).cleans_up(),
            exceptions: filters(&spec.orphan),
            crd_policy: spec.crd_policy,
            namespace_policy: spec.namespace_policy,
            in_use_policy: spec.in_use_policy.unwrap_or_default(),
            suspends_shared_managers: spec.shared_manager_policy == SharedManagerPolicy::Suspend
                || spec.target.cluster.is_some(),
            hand_over: spec.hand_over.as_ref().map(|it| &*it.field_manager),
            finalizers: spec.finalizers.clone().unwrap_or_default(),
            forced: forced.map(|force| (&*force.name, filters(&force.resources))).collect(),
            stuck_after: spec.stuck_after(),
            stated_stuck_after: spec.stuck_after.as_ref().map(|_| spec.stuck_after()),
            allows_empty: spec.allow_empty,
            own_namespace,
            command,
            record,
            history,
        }
    }

    pub fn install(&self) -> Option<&Install<'a>> {
        match &self.target {
            Target::Install(install) => Some(install),
            _ => None,
        }
    }

    /// The filters of `target.resources`.
    pub fn named_objects(&self) -> &[Filter<'a>] {
        match &self.target {
            Target::Objects(filters) => filters,
            _ => &[],
        }
    }

    pub fn removes_install(&self) -> bool {
        self.install().is_some()
    }

    pub fn removes_namespaces(&self) -> bool {
        matches!(self.target, Target::Namespaces(_))
    }

    pub fn decommissions(&self) -> bool {
        matches!(self.target, Target::Cluster(_))
    }

    pub fn install_namespace(&self) -> Option<&'a str> {
        self.install()?.namespace
    }

    /// The profiles that the request selects.
    pub fn profiles(&self) -> impl Iterator<Item = &'a ProfileSpec> {
        self.install().into_iter().flat_map(Install::known_profiles).map(|(_, profile)| profile)
    }

    pub fn names_group(&self, group: &str) -> bool {
        self.install().is_some_and(|install| install.api_groups.iter().any(|pattern| fits(pattern, group)))
            || self.profiles().any(|profile| profile.install.has_group(group))
    }

    /// Whether `finalizers.force` names this finalizer for this object.
    pub fn forces(&self, index: &Index, node: Node, finalizer: &str) -> bool {
        let covers = |filters: &[Filter]| filters.is_empty() || filters.iter().any(|it| it.matches(index, node));
        self.forced.iter().any(|(name, filters)| *name == finalizer && covers(filters))
    }

    pub fn lists_as_foreign(&self, finalizer: &str) -> bool {
        self.finalizers.foreign.iter().any(|pattern| fits(pattern, finalizer))
    }

    pub fn has_started(&self) -> bool {
        self.record.is_some()
    }

    pub fn member(&self, object: &Object) -> Option<&'a Member> {
        self.record?.members.get(&object.uid)
    }

    pub fn members(&self) -> impl Iterator<Item = &'a Member> + use<'a> {
        self.record.into_iter().flat_map(|record| record.members.values())
    }

    /// The objects of the record that still exist.
    pub fn recorded<'i>(&self, index: &Index<'i>, wanted: impl Fn(Role) -> bool) -> BTreeMap<Node<'i>, Role> {
        let members = self.members().filter(|member| wanted(member.role));
        members.filter_map(|member| Some((index.by_uid(&member.id.uid)?, member.role))).collect()
    }

    /// Once writing has begun, matching the target is not enough: a namesake must survive.
    pub fn is_planned(&self, object: &Object) -> bool {
        !self.has_started() || self.member(object).is_some()
    }

    /// What was planned as a cascade never becomes a target, though it may come to look like one.
    pub fn is_planned_target(&self, object: &Object) -> bool {
        !self.has_started() || self.member(object).is_some_and(|member| member.role.is_target())
    }

    pub fn we_did(&self, object: &Object, action: Action) -> bool {
        self.record.is_some_and(|record| record.change(&object.uid, action).is_some())
    }

    /// How to change this request's spec, wherever it lives.
    pub fn edit(&self, purpose: &str, change: Value) -> Remedy {
        match (self.own_namespace, self.command) {
            (Some(_), _) => Remedy::run(
                purpose,
                [Command::kubectl(["patch", "tdr", self.name]).merging(&json!({ "spec": change }))],
            ),
            (None, Some(command)) => Remedy::run(purpose, [command.clone().changing(change)]),
            (None, None) => format!("{purpose}: put {change} in the request's spec").into(),
        }
    }

    pub fn allows(&self, entry: &str) -> bool {
        self.spec.allow.iter().any(|allowed| allowed == entry)
    }

    pub fn edit_to_allow(&self, purpose: &str, entry: &str) -> Remedy {
        match self.command {
            Some(command) => Remedy::run(purpose, [command.clone().with(["--allow", entry])]),
            None => {
                let allow = [&self.spec.allow[..], &[entry.into()]].concat();
                self.edit(purpose, json!({ "allow": allow }))
            }
        }
    }

    /// How to add this one object to the exceptions.
    pub fn edit_to_orphan(&self, purpose: &str, object: &Object) -> Remedy {
        let listed = self.exceptions.iter().map(|filter| filter.spec.clone());
        self.edit(purpose, json!({"orphan": listed.chain([ResourceFilter::only(object)]).collect::<Vec<_>>()}))
    }

    /// How to force these finalizers off this one object, keeping what is forced already. A namespace is
    /// freed only when all of its objects are, so there it is off all that are like it.
    pub fn edit_to_force(&self, purpose: &str, object: &Object, finalizers: &[&String]) -> Remedy {
        let mut filter = ResourceFilter::only(object);
        let is_whole_target = match &self.target {
            Target::Namespaces(namespaces) => {
                filter.name.take_if(|_| object.kind.namespaced);
                namespaces.names.len() == 1
            }
            Target::Objects(filters) => matches!(&filters[..], [only] if *only.spec == filter),
            _ => false,
        };
        if let Some(command) = self.command.filter(|_| is_whole_target) {
            return Remedy::run(purpose, [command.clone().forcing(finalizers.iter().map(|it| it.as_str()))]);
        }
        let resources = if is_whole_target && self.removes_namespaces() { Vec::new() } else { vec![filter] };
        let added = finalizers.iter().map(|&name| Force { name: name.clone(), resources: resources.clone() });
        let force: Vec<_> = self.finalizers.force.iter().cloned().chain(added).collect();
        self.edit(purpose, json!({"finalizers": {"force": force}}))
    }
}

impl<'a> Install<'a> {
    pub fn known_profiles(&self) -> impl Iterator<Item = (&'a str, &'a ProfileSpec)> {
        self.profiles.iter().filter_map(|&(name, profile)| Some((name, profile?)))
    }

    /// The namespaces that it runs in.
    pub fn homes(&self) -> BTreeSet<&'a str> {
        self.parts.iter().filter_map(|part| part.namespace).collect()
    }

    pub fn is_home(&self, namespace: &str) -> bool {
        self.parts.iter().any(|part| part.namespace == Some(namespace))
    }

    /// Whether this has the labels of the install, were that in `namespace`.
    pub fn has_labels(&self, object: &Object, namespace: Option<&str>) -> bool {
        self.parts.iter().any(|part| part.selector_matches(object))
            || self.known_profiles().any(|(_, it)| it.install.selects(object, namespace))
    }
}

impl Part<'_> {
    pub fn selector_matches(&self, object: &Object) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(&object.labels))
    }
}

impl<'a> Filter<'a> {
    fn new(spec: &'a ResourceFilter) -> Self {
        Self { spec, selector: LabelMatcher::new(&json!(spec.selector)) }
    }

    /// Absent for all of them.
    pub fn namespace(&self) -> Option<&'a str> {
        Some(&*self.spec.namespace).filter(|namespace| *namespace != "*")
    }

    pub fn covers(&self, indexed: &IndexedKind) -> bool {
        let kind = indexed.definition();
        self.spec.group.as_ref().is_none_or(|group| *group == kind.group)
            && self.spec.kind.as_ref().map_or(indexed.is_custom && kind.namespaced, |name| kind.answers_to(name))
    }

    pub fn admits(&self, object: &Object) -> bool {
        let has_labels = |matcher: &LabelMatcher| matcher.matches(&object.labels);
        self.namespace().is_none_or(|namespace| namespace == object.namespace)
            && self.spec.name.as_ref().is_none_or(|name| *name == object.name)
            && (self.spec.selector.is_none() || self.selector.as_ref().is_some_and(has_labels))
    }

    pub fn matches(&self, index: &Index, node: Node) -> bool {
        self.covers(index.kind_of(node)) && self.admits(&node)
    }

    pub fn matching<'i>(&self, index: &Index<'i>) -> Vec<Node<'i>> {
        let kinds = index.kinds().iter().filter(|kind| self.covers(kind));
        kinds.flat_map(|kind| index.nodes_of(kind)).filter(|node| self.admits(node)).collect()
    }
}
