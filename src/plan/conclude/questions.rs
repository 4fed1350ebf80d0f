//! One question for each finalizer in doubt: whose it seems to be, and what removing it may leak.

use std::collections::BTreeMap;

use crate::{
    index::{Index, finalizers, workloads},
    model::{Obj, builtin},
    plan::findings::Doubt,
    text::{fits, some_of},
};

#[derive(Debug)]
pub struct Question {
    pub finalizer: String,
    pub objects: Vec<Obj>,
    /// Whether removing it takes `finalizers.own`, and not `finalizers.force`.
    pub may_be_own: bool,
    /// A sentence.
    pub whose: String,
    pub may_leak: &'static str,
}

pub fn from_doubts(index: &Index, doubts: Vec<Doubt>) -> Vec<Question> {
    let mut questions = BTreeMap::new();
    for Doubt { object, finalizer, may_be_own } in doubts {
        let question = questions.entry(finalizer).or_insert_with_key(|finalizer| Question {
            finalizer: finalizer.clone(),
            objects: Vec::new(),
            may_be_own,
            whose: whose(index, finalizer),
            may_leak: may_leak(&object),
        });
        if may_leak(&object) != question.may_leak {
            question.may_leak = ANYTHING;
        }
        question.objects.push(object);
    }
    questions.into_values().collect()
}

fn whose(index: &Index, finalizer: &str) -> String {
    let group =
        finalizers::group_of(index, finalizer, |_| false).filter(|it| index.kinds_in(it).iter().any(|it| it.is_custom));
    let mut profiles = index.catalog.iter().filter(|(_, it)| it.finalizers.iter().any(|own| fits(own, finalizer)));
    let domain = builtin::finalizer_domain(finalizer);
    if let Some(group) = group {
        let mut controllers = workloads::controllers_of(index, &index.kinds_in(group)[0], &[]);
        controllers.retain(|&workload| workloads::is_running(index, workload));
        let state =
            if controllers.is_empty() { "was not found".into() } else { format!("is {}", some_of(controllers)) };
        format!("It seems to belong to the operator of {group}, whose controller {state}.")
    } else if let Some((product, _)) = profiles.next() {
        format!("It belongs to {product}.")
    } else if builtin::is_kubernetes_domain(domain) {
        "It seems to belong to a cloud's controller or a driver, which may run outside the cluster.".into()
    } else if domain.contains('.') {
        format!("By its name it belongs to a controller of {domain}, which has no API in this cluster.")
    } else {
        "Nothing shows whose it is.".into()
    }
}

const ANYTHING: &str = "whatever its controller made, in the cluster or outside it";

fn may_leak(object: &Obj) -> &'static str {
    match object.kind.group_kind() {
        builtin::SERVICE | builtin::INGRESS | builtin::GATEWAY => "a load balancer, its address, or DNS records",
        builtin::CLAIM | builtin::VOLUME => "a disk, or its attachment to a node",
        builtin::POD => "what was set up for a Pod, such as a network interface or a device",
        _ => ANYTHING,
    }
}
