//! The one verdict on an object, and the rule that settles between two.

use std::fmt;

use crate::{
    index::{Node, helm::ReleaseName},
    record::Role,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Fate<'a> {
    Stays(Stay),
    Goes(Going<'a>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stay {
    pub why: String,
    pub strength: Strength,
}

/// How much it takes to remove an object in spite of a reason for it to stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// There was only a hint that it should go, so it is named. Any evidence takes it.
    Unproven,
    /// One source of evidence disowns it. The request can still select it in another way.
    Disowned,
    Protected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Going<'a> {
    pub role: Role,
    pub evidence: Evidence<'a>,
    /// The object whose deletion takes this one along.
    pub taken_by: Option<Node<'a>>,
    /// Why it must stay, though its CRD or namespace would take it. That blocks the plan.
    pub despite: Option<String>,
}

/// Why an object is in the plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence<'a> {
    Named,
    NamedRoot,
    NamedWorkload,
    NamedCrd,
    Selector,
    ApiGroup,
    Profile(&'a str),
    HelmManifest(ReleaseName<'a>),
    HelmHook(ReleaseName<'a>),
    HelmBundle(ReleaseName<'a>),
    HelmMarks(ReleaseName<'a>),
    HelmRecord(ReleaseName<'a>),
    /// An unmarked CRD, all of whose objects have the release's marks.
    HelmObjects(ReleaseName<'a>),
    Companion,
    CallsInstall,
    /// It has no backend, and is for the operator's groups alone.
    CallsNothing,
    HeldByController,
    AccountOf(Node<'a>),
    RunsAs(Node<'a>),
    Binds(Node<'a>),
    BoundBy(Node<'a>),
    GrantsOnlyItsKinds,
    /// A Service, a disruption budget or an autoscaler of this workload.
    Selects(Node<'a>),
    /// It relies on the operator, through this class if there is one.
    Uses(Option<Node<'a>>),
    HoldsFinalizer,
    VolumeOf(Node<'a>),
    OwnedBy(Node<'a>),
    AppliedBy(Node<'a>),
    CleanupOf(Node<'a>),
    /// Its CRD or its namespace goes.
    Inside(Node<'a>),
    NamedNamespace,
    /// It has a cleanup or a volume, and its namespace goes.
    Precedes(Node<'a>),
    Mounts(Node<'a>),
    WouldRemake(Node<'a>),
    /// Its controller is in a namespace that goes.
    ServedBy(Node<'a>),
    HoldsOutside,
    GuardsPodOn(Node<'a>),

    NamespacePolicy,
    EmptyNamespace,
    /// The record has it, and what showed why may be gone.
    Recorded,
    /// Its deletion can no longer be called off.
    UnderWay,
}

impl<'a> Fate<'a> {
    pub fn stays(strength: Strength, why: impl Into<String>) -> Self {
        Self::Stays(Stay { why: why.into(), strength })
    }

    pub fn goes(role: Role, evidence: Evidence<'a>, taken_by: Option<Node<'a>>) -> Self {
        Self::Goes(Going { role, evidence, taken_by, despite: None })
    }

    /// The rule of precedence. When one rule says "goes" and another "stays", the object stays or the
    /// plan blocks, in whichever order they were found. Of two alike, the first stands.
    pub fn settle(self, later: Self) -> Self {
        match (self, later) {
            (Self::Stays(first), Self::Stays(later)) if later.strength > first.strength => Self::Stays(later),
            (Self::Stays(stay), Self::Goes(going)) | (Self::Goes(going), Self::Stays(stay)) => {
                let gives_way = match stay.strength {
                    Strength::Unproven => true,
                    Strength::Disowned => going.role.is_target(),
                    Strength::Protected => false,
                };
                match going.evidence {
                    _ if gives_way => Self::Goes(going),
                    Evidence::UnderWay => Self::Goes(going),
                    Evidence::Inside(_) => Self::Goes(Going { despite: going.despite.or(Some(stay.why)), ..going }),
                    _ => Self::Stays(stay),
                }
            }
            (first, _) => first,
        }
    }
}

impl Going<'_> {
    /// Whether a manager, the garbage collector or its namespace deletes it, so that we only wait.
    pub fn is_removed_by_others(&self) -> bool {
        matches!(self.role, Role::Pruned | Role::Collected | Role::Content)
    }
}

impl fmt::Display for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Named => f.write_str("target.resources names it"),
            Self::NamedRoot => f.write_str("target.roots names it"),
            Self::NamedWorkload => f.write_str("target.workloads names it"),
            Self::NamedCrd => f.write_str("target.crds names it"),
            Self::Selector => f.write_str("it has the labels of target.selector"),
            Self::ApiGroup => f.write_str("its group is in target.apiGroups"),
            Self::Profile(name) => write!(f, "the profile {name} describes it"),
            Self::HelmManifest(release) => write!(f, "{release} lists it"),
            Self::HelmHook(release) => write!(f, "it is left over from a hook of {release}"),
            Self::HelmBundle(release) => write!(f, "{release} bundles it"),
            Self::HelmMarks(release) => write!(f, "it has the marks of {release}, whose records are lost"),
            Self::HelmRecord(release) => write!(f, "it is a record of {release}"),
            Self::HelmObjects(release) => write!(f, "all of its objects have the marks of {release}"),
            Self::Companion => f.write_str("a profile ties it to a target"),
            Self::CallsInstall => f.write_str("it calls the operator, and would block writes without it"),
            Self::HeldByController => f.write_str("a Pod of the controller holds it"),
            Self::CallsNothing => f.write_str("it is only for the operator's API groups, and its Service is gone"),
            Self::AccountOf(workload) => write!(f, "{workload} runs as it"),
            Self::RunsAs(account) => write!(f, "it runs as the controller's {account}"),
            Self::Binds(account) => write!(f, "it gives rights only to the install's accounts, such as {account}"),
            Self::BoundBy(binding) => write!(f, "only bindings that go refer to it, such as {binding}"),
            Self::GrantsOnlyItsKinds => f.write_str("its rules name only kinds that go"),
            Self::Selects(workload) => write!(f, "it is only for workloads that go, such as {workload}"),
            Self::Uses(Some(class)) => write!(f, "it relies on {class}, and inUsePolicy is Delete"),
            Self::Uses(None) => {
                f.write_str("it names a class or a scheduler of the operator's, and inUsePolicy is Delete")
            }
            Self::HoldsFinalizer => f.write_str("it holds the operator's finalizer, and inUsePolicy is Delete"),
            Self::VolumeOf(claim) => write!(f, "its driver deletes it, and its data, once {claim} is gone"),
            Self::OwnedBy(owner) => write!(f, "its owner {owner} goes"),
            Self::AppliedBy(manager) => write!(f, "{manager} applied it, and goes"),
            Self::CleanupOf(cause) => write!(f, "the cleanup of {cause} deletes it"),
            Self::Inside(container) => write!(f, "it goes with {container}"),
            Self::NamedNamespace => f.write_str("it goes with all that is in it"),
            Self::Precedes(namespace) => write!(f, "it must be gone before {namespace}"),
            Self::Mounts(claim) => write!(f, "it mounts {claim}, which must go first"),
            Self::WouldRemake(dependent) => write!(f, "it would make {dependent} again"),
            Self::ServedBy(workload) => write!(f, "{workload} serves it, and inUsePolicy is Delete"),
            Self::GuardsPodOn(node) => write!(f, "it could hold up the drain of {node}"),
            Self::HoldsOutside => f.write_str("it may hold something outside the cluster"),
            Self::NamespacePolicy => f.write_str("namespacePolicy deletes it, with all that is in it"),
            Self::EmptyNamespace => f.write_str("nothing else is left in it"),
            Self::Recorded => f.write_str("it was in the plan when the teardown began"),
            Self::UnderWay => f.write_str("its deletion is under way"),
        }
    }
}
