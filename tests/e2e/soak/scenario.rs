//! A cluster, a request and faults, all drawn from a seed, with the fate that each object must meet.

use fastrand::Rng;

use crate::support::*;

/// Another operator's kind, which every scenario shares.
pub const OTHER_GROUP: &str = "other.example.org";
pub const FOREIGN_FINALIZER: &str = "other.example.org/hold";

#[derive(Debug)]
pub struct Scenario {
    pub seed: u64,
    pub shell: Shell,
    pub deletes: bool,
    reach: Reach,
    namespace_policy: &'static str,
    /// A second install serves the same kinds.
    has_rival: bool,
    /// Whether the request forces the foreign finalizer, or its controller lets go.
    pub forces: bool,
    /// One call in so many fails.
    pub flaky: Option<u8>,
    /// The writes, counted from 1, after which the product is killed.
    pub kills: Vec<usize>,
    pub things: Vec<Thing>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reach {
    Everything,
    InstallOnly,
    /// The custom resources of one namespace.
    Resources,
}

/// An object beside the install.
#[derive(Debug)]
pub struct Thing {
    pub manifest: Value,
    /// Indexes of earlier things.
    pub owners: Vec<usize>,
    /// Of one of the operator's kinds.
    pub is_resource: bool,
    pub starts_terminating: bool,
    /// Listed under `orphan`.
    is_exception: bool,
}

impl Scenario {
    pub fn draw(seed: u64) -> Scenario {
        let dice = &mut Rng::with_seed(seed);
        let deletes = dice.bool();
        let reach = match dice.u8(..10) {
            0 | 1 => Reach::Resources,
            2 if !deletes => Reach::InstallOnly,
            _ => Reach::Everything,
        };
        let mut scenario = Scenario {
            seed,
            shell: if dice.bool() { Shell::Operator } else { Shell::CommandLine },
            deletes,
            reach,
            namespace_policy: match dice.u8(..12) {
                0 if reach == Reach::Everything => "Delete",
                1 | 2 if reach == Reach::Everything => "DeleteIfEmpty",
                _ => "Keep",
            },
            has_rival: reach == Reach::Everything && dice.u8(..16) == 0,
            forces: dice.bool(),
            flaky: dice.bool().then(|| dice.u8(5..20)),
            kills: (0..dice.usize(..3)).map(|_| dice.usize(1..20)).collect(),
            things: Vec::new(),
        };
        (0..dice.usize(1..14)).for_each(|_| scenario.add_thing(dice));
        scenario
    }

    fn add_thing(&mut self, dice: &mut Rng) {
        let (name, own_version) = (format!("{}-{}", self.name(), self.things.len()), format!("{}/v1", self.group()));
        let place = if dice.u8(..4) == 0 { self.home() } else { self.apps() };
        let manifest = match dice.u8(..if self.things.is_empty() { 3 } else { 10 }) {
            0..3 => object(&own_version, "Widget", &place, &name),
            3 => object(&own_version, "Gizmo", "", &name),
            4 => object(&format!("{OTHER_GROUP}/v1"), "Gadget", &place, &name),
            5 | 6 => secret(&place, &name),
            _ => config_map(&place, &name),
        };
        let is_resource = manifest.group() == self.group();
        let may_own = |&index: &usize| {
            let owner = &self.things[index];
            ["", manifest.namespace()].contains(&owner.manifest.namespace())
                && !owner.starts_terminating
                && (owner.is_resource || !is_resource)
        };
        let candidates: Vec<_> = (0..self.things.len()).filter(may_own).collect();
        let count = dice.choice(if is_resource { [0, 0, 0, 1, 1] } else { [0, 1, 1, 1, 2] }).unwrap();
        let owners = dice.choose_multiple(candidates, count);

        let mut finalizers = Vec::new();
        finalizers.extend((manifest["kind"] == "Widget").then(|| self.finalizer()));
        finalizers.extend((dice.u8(..10) == 0).then(|| FOREIGN_FINALIZER.to_owned()));
        // The install's label makes no install of what the operator made, or of what lives elsewhere.
        let is_made = owners.iter().any(|&owner| self.things[owner].is_resource);
        let app = ((is_made || manifest.namespace() != self.home()) && dice.u8(..3) == 0).then(|| self.name());
        let mut manifest = manifest.with(json!({"metadata": {"finalizers": finalizers, "labels": {"app": app}}}));
        if let Some(used) = dice.choice(&self.things).filter(|_| is_resource && dice.bool()) {
            let reference = json!({"kind": used.manifest["kind"], "name": used.manifest.name()});
            manifest["spec"] = json!({"sourceRef": reference});
        }
        let is_named = is_resource && owners.is_empty() && self.names(&manifest);
        self.things.push(Thing {
            // A running controller would finish such an object before the teardown began.
            starts_terminating: is_named && finalizers == [FOREIGN_FINALIZER] && dice.bool(),
            is_exception: is_named && self.deletes && dice.u8(..5) == 0,
            manifest,
            owners,
            is_resource,
        });
    }

    pub fn name(&self) -> String {
        format!("soak{}", self.seed)
    }

    pub fn group(&self) -> String {
        format!("{}.example.com", self.name())
    }

    pub fn finalizer(&self) -> String {
        format!("{}/cleanup", self.group())
    }

    pub fn home(&self) -> String {
        format!("{}-system", self.name())
    }

    fn apps(&self) -> String {
        format!("{}-apps", self.name())
    }

    /// The operator's manifests, each with whether it must be gone in the end.
    pub fn install(&self) -> Vec<(Value, bool)> {
        let (name, group) = (self.name(), self.group());
        let mut crds = vec![crd(&group, "Widget")];
        if self.things.iter().any(|thing| thing.manifest["kind"] == "Gizmo") {
            crds.push(crd(&group, "Gizmo").with(json!({"spec": {"scope": "Cluster"}})));
        }
        let service = object("v1", "Service", &self.home(), "webhook").with(json!({"spec": {"clusterIP": "None"}}));
        // With no rules, it is never called.
        let webhook =
            object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", &name).with(json!({
                "webhooks": [{
                    "name": group, "sideEffects": "None", "admissionReviewVersions": ["v1"],
                    "clientConfig": {"service": {"namespace": self.home(), "name": "webhook"}},
                }],
            }));
        let mut parts = operator_install(&name, &crds);
        parts.extend([service, webhook].map(|part| part.with(json!({"metadata": {"labels": {"app": name}}}))));
        let goes = |part: &Value| match (part.text("/kind"), self.reach) {
            _ if self.blocker().is_some() => false,
            ("Namespace", _) => self.takes_home(),
            ("CustomResourceDefinition", reach) => reach == Reach::Everything,
            (_, reach) => reach != Reach::Resources,
        };
        let mut install: Vec<_> = parts.into_iter().map(|part| (part.clone(), goes(&part))).collect();
        install.push((namespace(&self.apps()), false));
        if self.has_rival {
            install.extend(
                operator_install(&format!("{name}-rival"), &crds)
                    .into_iter()
                    .filter_map(|part| (part["kind"] != "CustomResourceDefinition").then_some((part, false))),
            );
        }
        install
    }

    pub fn request(&self) -> Value {
        let target = match self.reach {
            Reach::Resources => json!({"resources": [{"group": self.group(), "namespace": self.apps()}]}),
            _ => json!({"installNamespace": self.home(), "selector": {"matchLabels": {"app": self.name()}}}),
        };
        let exceptions = self.things.iter().filter(|thing| thing.is_exception).map(|thing| {
            let (kind, name) = (&thing.manifest["kind"], thing.manifest.name());
            json!({"group": self.group(), "kind": kind, "namespace": "*", "name": name})
        });
        let exceptions: Vec<_> = exceptions.collect();
        let forces = self.forces && self.things.iter().any(|it| it.manifest.finalizers().contains(&FOREIGN_FINALIZER));
        request(&self.name(), "{}").with(json!({"spec": {
            "target": target,
            "deletionPolicy": if self.deletes { "Delete" } else { "Orphan" },
            "orphan": (!exceptions.is_empty()).then_some(exceptions),
            "crdPolicy": (self.reach == Reach::InstallOnly).then_some("Keep"),
            "namespacePolicy": self.namespace_policy,
            "finalizers": forces.then(|| json!({"force": [{"name": FOREIGN_FINALIZER}]})),
            "stuckAfter": forces.then_some("1s"),
        }}))
    }

    fn names(&self, resource: &Value) -> bool {
        self.reach == Reach::Everything || (self.reach == Reach::Resources && resource.namespace() == self.apps())
    }

    fn owners<'a>(&'a self, thing: &'a Thing) -> impl Iterator<Item = &'a Thing> {
        thing.owners.iter().map(|&owner| &self.things[owner])
    }

    /// Whether it goes, if at all, without its cleanup.
    fn is_spared(&self, thing: &Thing) -> bool {
        !self.deletes || thing.is_exception || self.owners(thing).any(|owner| self.is_spared(owner))
    }

    fn is_made(&self, thing: &Thing) -> bool {
        self.owners(thing).any(|owner| owner.is_resource || self.is_made(owner))
    }

    /// Whether it goes for a reason other than its namespace.
    fn is_taken(&self, thing: &Thing) -> bool {
        let is_collected = !thing.owners.is_empty() && self.owners(thing).all(|owner| self.is_taken(owner));
        (thing.is_resource && self.names(&thing.manifest)) || (is_collected && !self.is_spared(thing))
    }

    fn left_at_home(&self) -> impl Iterator<Item = &Thing> {
        self.things.iter().filter(|thing| thing.manifest.namespace() == self.home() && !self.is_taken(thing))
    }

    fn takes_home(&self) -> bool {
        self.namespace_policy == "Delete"
            || (self.namespace_policy == "DeleteIfEmpty" && self.left_at_home().count() == 0)
    }

    /// Why the plan must not run.
    pub fn blocker(&self) -> Option<&'static str> {
        let must_stay = |thing: &Thing| {
            self.is_spared(thing)
                && (self.is_made(thing)
                    || thing.manifest["kind"] == "Gadget"
                    || !thing.manifest.finalizers().is_empty())
        };
        if self.has_rival {
            Some("SharedCRD")
        } else {
            (self.namespace_policy == "Delete" && self.left_at_home().any(must_stay)).then_some("NamespaceNotEmpty")
        }
    }

    pub fn finds_nothing(&self) -> bool {
        self.reach == Reach::Resources && !self.things.iter().any(|thing| self.is_taken(thing))
    }

    pub fn goes(&self, thing: &Thing) -> bool {
        let goes_with_home = thing.manifest.namespace() == self.home() && self.takes_home();
        self.blocker().is_none() && (self.is_taken(thing) || goes_with_home)
    }

    /// Whether its controller must have cleaned up after it.
    pub fn is_cleaned_up(&self, thing: &Thing) -> bool {
        thing.manifest["kind"] == "Widget" && self.goes(thing) && !self.is_spared(thing)
    }
}
