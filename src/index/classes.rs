//! Objects that rely on a controller through a class or a driver.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Index, Node, Nodes,
    naming::{Naming, registered_domain},
    rbac::{self, Right},
    templates, volumes, workloads,
};
use crate::{
    model::{GroupKind, builtin, group_of_crd},
    profiles::path::values,
};

/// The controller of an Ingress or a Gateway writes its address there.
const REPORTS: [Right; 2] = [Right::Broad, Right::Status];

/// One class or driver that goes, or whose controller does.
#[derive(Clone)]
pub struct Offer<'a> {
    /// As a sentence names it, such as "the IngressClass edge".
    pub title: String,
    /// The name under which its controller is known.
    pub controller: String,
    pub classes: Vec<Node<'a>>,
    pub servers: Nodes<'a>,
    pub users: Vec<Node<'a>>,
}

impl Offer<'_> {
    /// Its users name no class, so a controller that the cluster does not show may be the one that serves them.
    pub fn is_a_guess(&self) -> bool {
        self.classes.is_empty() && self.controller.is_empty()
    }
}

/// `goes` tells of workloads, classes and CRDs.
pub fn offers<'a>(index: &Index<'a>, goes: impl Fn(Node<'a>) -> bool) -> Vec<Offer<'a>> {
    let finder = Finder { index, goes };
    let mut offers = finder.by_class(builtin::INGRESS_CLASS, "controller", "ingresses", ingresses);
    if offers.len() == index.of(builtin::INGRESS_CLASS).count() {
        offers.extend(finder.ingresses_without_a_class());
    }
    offers.extend(finder.by_class(builtin::GATEWAY_CLASS, "controllerName", "gateways", gateways));
    offers.extend(finder.ingresses_of_unlisted_classes());
    offers.extend(finder.drivers());
    offers.extend(finder.schedulers());
    offers.extend(finder.load_balancers());
    offers.extend(finder.runtimes());
    offers
}

struct Finder<'i, 'a, F> {
    index: &'i Index<'a>,
    goes: F,
}

impl<'a, F: Fn(Node<'a>) -> bool> Finder<'_, 'a, F> {
    /// The workloads with one of these rights on a resource, if any of them goes.
    fn candidates(&self, group: &str, plural: &str, rights: &[Right]) -> Nodes<'a> {
        let holders = |only_going: bool| {
            let all = rbac::rights_of(self.index, group, plural, |node| !only_going || (self.goes)(node));
            all.into_iter().filter(|(_, right)| rights.contains(right)).map(|(node, _)| node).collect::<Nodes>()
        };
        if holders(true).is_empty() { Nodes::new() } else { holders(false) }
    }

    /// The candidates that answer to a controller's name, unless one of them stays to do so.
    fn servers(&self, candidates: &Nodes<'a>, controller: &str) -> Nodes<'a> {
        let is_told = |&it: &Node<'a>| templates::is_given(self.index, it, controller);
        let is_named =
            |&it: &Node<'a>| Naming::of(self.index, it).spells_out(controller) || self.has_domain(it, controller);
        let mut servers: Nodes = candidates.iter().copied().filter(is_told).collect();
        if servers.is_empty() {
            servers.extend(candidates.iter().copied().filter(is_named));
        }
        // One that only shares a controller's account has its rights, but not its job.
        let account = |workload| rbac::account_of(self.index, workload);
        let accounts: Vec<_> = servers.iter().filter(|&&it| (self.goes)(it)).map(|&it| account(it)).collect();
        servers.retain(|&server| (self.goes)(server) || !accounts.contains(&account(server)));
        if servers.iter().all(|&server| (self.goes)(server)) { servers } else { Nodes::new() }
    }

    /// Whether it reports on a kind under the same registered domain.
    fn has_domain(&self, workload: Node<'a>, controller: &str) -> bool {
        let Some(domain) = registered_domain(builtin::finalizer_domain(controller)) else { return false };
        let mut crds = self.index.of(builtin::CRD).filter(|crd| builtin::is_within(group_of_crd(&crd.name), domain));
        crds.any(|crd| {
            let (plural, group) = crd.name.split_once('.').unwrap_or_default();
            rbac::rights_on(self.index, group, plural).get(&workload) == Some(&Right::Status)
        })
    }

    fn by_class(
        &self,
        kind: GroupKind,
        field: &str,
        used_by: &str,
        users: fn(&Index<'a>, Node<'a>) -> Vec<Node<'a>>,
    ) -> Vec<Offer<'a>> {
        let classes: Vec<_> = self.index.of(kind).collect();
        let candidates = if classes.is_empty() { Nodes::new() } else { self.candidates(kind.group, used_by, &REPORTS) };
        let offer = |class: Node<'a>| {
            let controller = text(&self.index.body(class)["spec"][field]);
            let servers = self.servers(&candidates, &controller);
            let title = format!("the {class}");
            ((self.goes)(class) || !servers.is_empty()).then(|| Offer {
                title,
                controller,
                classes: vec![class],
                servers,
                users: users(self.index, class),
            })
        };
        classes.into_iter().filter(|&class| (self.goes)(class) || !candidates.is_empty()).filter_map(offer).collect()
    }

    fn drivers(&self) -> Vec<Offer<'a>> {
        let index = self.index;
        let classes: Vec<_> = index.of_any(&[builtin::CSI_DRIVER, builtin::STORAGE_CLASS]).collect();
        let candidates = if classes.is_empty() {
            Nodes::new()
        } else {
            self.candidates("", "persistentvolumes", &[Right::Broad, Right::Watches, Right::Status])
        };
        let plugins = if classes.is_empty() { Nodes::new() } else { self.node_plugins() };
        if candidates.is_empty() && plugins.is_empty() && !classes.iter().any(|&class| (self.goes)(class)) {
            return Vec::new();
        }
        let mut by_driver: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for class in classes {
            let driver = if class.is(builtin::CSI_DRIVER) {
                class.name.clone()
            } else {
                text(&index.body(class)["provisioner"])
            };
            by_driver.entry(driver).or_default().push(class);
        }
        let offer = |(driver, mut classes): (String, Vec<Node<'a>>)| {
            let mut servers = self.servers(&candidates, &driver);
            if servers.is_empty() {
                servers = self.servers(&plugins, &driver);
            }
            let driver_goes =
                !servers.is_empty() || classes.iter().any(|&it| it.is(builtin::CSI_DRIVER) && (self.goes)(it));
            classes.retain(|&class| driver_goes || (self.goes)(class));
            let title =
                if driver_goes { format!("the storage driver {driver}") } else { format!("the {}", classes.first()?) };
            let mut users = volumes::served_by(index, driver_goes.then_some(&driver), &classes);
            if driver_goes {
                users.extend(volumes::snapshots_and_inline_users(index, &driver));
            }
            Some(Offer { title, controller: driver, classes, servers, users })
        };
        by_driver.into_iter().filter_map(offer).collect()
    }

    /// The DaemonSets that register a driver with the kubelet, if any of them goes. They need no right on volumes.
    fn node_plugins(&self) -> Nodes<'a> {
        let registers = |&it: &Node<'a>| {
            let pod = templates::pod_of(self.index, it);
            values(&pod, "spec.volumes[].hostPath.path").into_iter().any(|it| text(it).contains("/plugins_registry"))
        };
        let all = || self.index.of(builtin::DAEMON_SET);
        let any_goes = all().any(|it| (self.goes)(it) && registers(&it));
        all().filter(|it| any_goes && registers(it)).collect()
    }

    fn load_balancers(&self) -> Vec<Offer<'a>> {
        let services = || {
            self.index
                .of(builtin::SERVICE)
                .map(|it| (text(&self.index.body(it)["spec"]["loadBalancerClass"]), it))
                .collect()
        };
        self.by_name("loadBalancerClass", self.candidates("", "services", &[Right::Status]), services)
    }

    /// Some controllers answer to a class name that no IngressClass has.
    fn ingresses_of_unlisted_classes(&self) -> Vec<Offer<'a>> {
        let index = self.index;
        let named = || index.of(builtin::INGRESS).filter_map(|ingress| Some((class_of(index, ingress)?, ingress)));
        let ingresses = || named().filter(|(name, _)| index.find(builtin::INGRESS_CLASS, "", name).is_none()).collect();
        self.by_name("ingress class", self.candidates(builtin::INGRESS.group, "ingresses", &REPORTS), ingresses)
    }

    /// With no default class, any controller may serve them, so they rely on the last one.
    fn ingresses_without_a_class(&self) -> Option<Offer<'a>> {
        let (index, servers) = (self.index, self.candidates(builtin::INGRESS.group, "ingresses", &[Right::Status]));
        let are_the_last = !servers.is_empty() && servers.iter().all(|&it| (self.goes)(it));
        (are_the_last && !index.of(builtin::INGRESS_CLASS).any(is_default)).then(|| Offer {
            title: "the cluster's only ingress controller".into(),
            controller: String::new(),
            classes: Vec::new(),
            servers,
            users: index.of(builtin::INGRESS).filter(|&it| class_of(index, it).is_none()).collect(),
        })
    }

    fn schedulers(&self) -> Vec<Offer<'a>> {
        let scheduler = |it| {
            Some(text(&templates::pod_of(self.index, it)["spec"]["schedulerName"]))
                .filter(|it| it != "default-scheduler")
        };
        let workloads =
            || workloads::tops(self.index, None).into_iter().filter_map(|it| Some((scheduler(it)?, it))).collect();
        self.by_name("scheduler", self.candidates("", "pods", &[Right::Status]), workloads)
    }

    /// For what users only name, with no object that stands for it.
    fn by_name(
        &self,
        what: &str,
        candidates: Nodes<'a>,
        users: impl Fn() -> Vec<(String, Node<'a>)>,
    ) -> Vec<Offer<'a>> {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, user) in if candidates.is_empty() { Vec::new() } else { users() } {
            by_name.entry(name).or_default().push(user);
        }
        by_name.remove("");
        let offer = |(controller, users): (String, _)| {
            let (title, servers) = (format!("the {what} {controller}"), self.servers(&candidates, &controller));
            (!servers.is_empty()).then_some(Offer { title, controller, classes: Vec::new(), servers, users })
        };
        by_name.into_iter().filter_map(offer).collect()
    }

    /// No field says which workload sets a runtime up, so only the class's own removal counts.
    fn runtimes(&self) -> Vec<Offer<'a>> {
        let index = self.index;
        let offer = |class: Node<'a>| {
            let mut users = workloads::tops(index, None);
            users.retain(|&it| templates::pod_of(index, it)["spec"]["runtimeClassName"] == class.name);
            Offer {
                title: format!("the {class}"),
                controller: String::new(),
                classes: vec![class],
                servers: Nodes::new(),
                users,
            }
        };
        index.of(builtin::RUNTIME_CLASS).filter(|&class| (self.goes)(class)).map(offer).collect()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn class_of(index: &Index, ingress: Node) -> Option<String> {
    let body = index.body(ingress);
    Some(body["spec"]["ingressClassName"].as_str().or(ingress.annotations.get("kubernetes.io/ingress.class"))?.into())
}

fn is_default(class: Node) -> bool {
    class.annotations.get("ingressclass.kubernetes.io/is-default-class") == Some("true")
}

fn ingresses<'a>(index: &Index<'a>, class: Node<'a>) -> Vec<Node<'a>> {
    let uses_it = |&ingress: &Node| class_of(index, ingress).map_or(is_default(class), |name| name == class.name);
    index.of(builtin::INGRESS).filter(uses_it).collect()
}

fn gateways<'a>(index: &Index<'a>, class: Node<'a>) -> Vec<Node<'a>> {
    index.of(builtin::GATEWAY).filter(|&it| index.body(it)["spec"]["gatewayClassName"] == class.name).collect()
}
