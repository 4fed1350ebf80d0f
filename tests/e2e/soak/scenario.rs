//! A cluster, a request and faults, all drawn from a seed.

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
    pub reach: Reach,
    /// Whether Helm installed the operator, and the request names that release.
    pub is_release: bool,
    pub manager: Option<Manager>,
    pub namespace_policy: &'static str,
    /// A second install serves the same kinds.
    pub has_rival: bool,
    /// Whether the request forces the foreign finalizer, or its controller lets go.
    pub forces: bool,
    /// Whether the request fails to list that finalizer as foreign.
    pub forgets_foreign: bool,
    /// One call in so many fails.
    pub flaky: Option<u8>,
    /// The writes, counted from 1, after which the product is killed.
    pub kills: Vec<usize>,
    pub things: Vec<Thing>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Everything,
    InstallOnly,
    /// The custom resources of one namespace.
    Resources,
    /// That namespace itself. The operator lives in another, and stays.
    Namespace {
        by_label: bool,
        /// It is terminating already, and a Widget's cleanup has failed so far.
        is_stuck: bool,
        /// The foreign finalizer is in its `spec.finalizers` too, if the request forces that.
        has_entry: bool,
    },
}

/// A Flux Kustomization outside the target.
#[derive(Debug)]
pub struct Manager {
    /// Whether it applied the operator's Deployment, or the namespace if that is the target.
    pub has_root: bool,
    /// The indexes of the things that it applied, which are all targets.
    pub things: Vec<usize>,
    /// Whether it also applied something that stays.
    pub is_shared: bool,
    /// Whether the request allows suspending it all the same.
    pub may_freeze: bool,
    /// Its `spec.suspend`, which a restore must give back as it was.
    pub suspend: Option<bool>,
}

/// An object beside the install.
#[derive(Debug)]
pub struct Thing {
    pub manifest: Value,
    /// A merge patch with values that are easily altered.
    pub values: Value,
    /// Indexes of earlier things.
    pub owners: Vec<usize>,
    /// Of one of the operator's kinds.
    pub is_resource: bool,
    pub starts_terminating: bool,
    /// Listed under `orphan`.
    pub is_exception: bool,
}

impl Scenario {
    pub fn draw(seed: u64) -> Scenario {
        let dice = &mut Rng::with_seed(seed);
        let deletes = dice.bool();
        let reach = match dice.u8(..10) {
            // Few, since Kubernetes waits five seconds before it empties one.
            _ if seed.is_multiple_of(8) => {
                Reach::Namespace { by_label: dice.bool(), is_stuck: dice.u8(..3) == 0, has_entry: dice.u8(..3) == 0 }
            }
            0 | 1 => Reach::Resources,
            2 if !deletes => Reach::InstallOnly,
            _ => Reach::Everything,
        };
        let mut scenario = Scenario {
            seed,
            shell: if dice.bool() { Shell::Operator } else { Shell::CommandLine },
            deletes,
            reach,
            is_release: matches!(reach, Reach::Everything | Reach::InstallOnly) && dice.u8(..3) == 0,
            manager: None,
            namespace_policy: match dice.u8(..12) {
                0 if reach == Reach::Everything => "Delete",
                1 | 2 if reach == Reach::Everything => "DeleteIfEmpty",
                _ => "Keep",
            },
            has_rival: reach == Reach::Everything && dice.u8(..16) == 0,
            forces: dice.bool(),
            forgets_foreign: false,
            flaky: (dice.u8(..3) == 0).then(|| dice.u8(5..20)),
            kills: (0..dice.usize(..3)).map(|_| dice.usize(1..20)).collect(),
            things: Vec::new(),
        };
        (0..dice.usize(1..14)).for_each(|_| scenario.add_thing(dice));
        if dice.u8(..3) == 0 {
            scenario.manager = Some(scenario.draw_manager(dice));
        }
        let orphans_nothing = deletes && !scenario.things.iter().any(|thing| thing.is_exception);
        let may_forget = if scenario.takes_apps() { !deletes } else { scenario.must_explain_foreign() };
        scenario.forgets_foreign = (orphans_nothing || may_forget) && dice.bool();
        scenario
    }

    fn draw_manager(&self, dice: &mut Rng) -> Manager {
        let is_target = |thing: &Thing| {
            thing.is_resource && self.names(&thing.manifest) && thing.owners.is_empty() && !thing.starts_terminating
        };
        Manager {
            things: (0..self.things.len()).filter(|&index| is_target(&self.things[index]) && dice.bool()).collect(),
            has_root: self.reach != Reach::Resources && dice.bool(),
            is_shared: dice.bool(),
            may_freeze: dice.bool(),
            suspend: dice.bool().then_some(false),
        }
    }

    fn add_thing(&mut self, dice: &mut Rng) {
        let (name, own_version) = (format!("{}-{}", self.name(), self.things.len()), format!("{}/v1", self.group()));
        let must_hold_apps = self.is_stuck() && self.things.is_empty();
        let place = if dice.u8(..4) == 0 && !must_hold_apps { self.home() } else { self.apps() };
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
        let is_bystander = !is_resource && manifest.namespace() == self.apps() && (owners.is_empty() || !self.deletes);
        // The controller releases nothing but Widgets.
        let would_hang = self.takes_apps() && self.deletes;
        if manifest["kind"] == "Widget" || is_bystander && !would_hang && dice.u8(..4) == 0 {
            finalizers.push(self.finalizer());
        }
        if dice.u8(..10) == 0 {
            finalizers.push(FOREIGN_FINALIZER.to_owned());
        }
        // The install's label makes no install of what the operator made, or of what lives elsewhere.
        let is_made = owners.iter().any(|&owner| self.things[owner].is_resource);
        let app = ((is_made || manifest.namespace() != self.home()) && dice.u8(..3) == 0).then(|| self.name());
        let mut manifest = manifest.with(json!({"metadata": {"finalizers": finalizers, "labels": {"app": app}}}));
        // A copy has the marks of its original, and no revision lists it.
        if self.is_release && !is_resource && dice.u8(..3) == 0 {
            manifest = manifest.with(self.helm_marks());
        }
        if let Some(used) = dice.choice(&self.things).filter(|_| is_resource && dice.bool()) {
            let reference = json!({"kind": used.manifest["kind"], "name": used.manifest.name()});
            manifest["spec"] = json!({"sourceRef": reference});
        }
        let is_named = (is_resource || self.takes_apps()) && owners.is_empty() && self.names(&manifest);
        self.things.push(Thing {
            // A running controller would finish such an object before the teardown began.
            starts_terminating: is_named && finalizers == [FOREIGN_FINALIZER] && dice.bool(),
            is_exception: is_named && is_resource && self.deletes && !self.is_stuck() && dice.u8(..5) == 0,
            values: awkward_values(&manifest, dice),
            manifest,
            owners,
            is_resource,
        });
    }

    pub fn takes_apps(&self) -> bool {
        matches!(self.reach, Reach::Namespace { .. })
    }

    pub fn is_stuck(&self) -> bool {
        matches!(self.reach, Reach::Namespace { is_stuck: true, .. })
    }

    pub fn name(&self) -> String {
        format!("soak{}", self.seed)
    }

    /// Under a registered domain of its own, or another scenario's finalizers could be this operator's.
    pub fn group(&self) -> String {
        format!("api.{}.example", self.name())
    }

    pub fn finalizer(&self) -> String {
        format!("{}/cleanup", self.group())
    }

    pub fn home(&self) -> String {
        format!("{}-system", self.name())
    }

    pub fn apps(&self) -> String {
        format!("{}-apps", self.name())
    }
}

fn awkward_values(manifest: &Value, dice: &mut Rng) -> Value {
    let texts =
        ["yes", "0o17", "1e3", "", " a\r\n\tb \n", "a\u{85}b", "a\u{2028}\u{feff}b", "\u{7f}", "ž日本😀", "<&>"];
    let numbers = [0.1 + 0.2, 1e21, 5e-324, -1.5e-7, dice.f64(), dice.f64() * 1e30].map(|number| json!(number));
    let number = dice.choice([&numbers[..], &[json!(9_007_199_254_740_993_u64)]].concat());
    let text = dice.choice(texts).unwrap();
    let content = match manifest.text("/kind") {
        "Secret" => json!({"stringData": {"text": text}}),
        "ConfigMap" => json!({"data": {"text": text}}),
        _ => json!({
            "spec": {"text": text, "number": number, "list": [null, {}, []]},
            "status": dice.bool().then(|| json!({"externalName": text, "number": number})),
        }),
    };
    json!({"metadata": {"annotations": {"note": dice.choice(texts)}}}).with(content)
}
