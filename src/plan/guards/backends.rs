//! Nothing that stays may be left calling a Service that goes.

use crate::{
    api::{Command, Reason, Remedy, is_part_of_teardown},
    index::{policies, webhooks},
    model::{Crd, builtin},
    plan::{
        decide::{Fates, calls_install},
        findings::Findings,
    },
    text::some_of,
};

pub fn webhooks_that_stay(fates: &Fates) -> Findings {
    let mut findings = Findings::default();
    if !fates.intent.removes_install() && fates.operator.services.is_empty() {
        return findings;
    }
    for node in fates.index.of_any(&builtin::BACKEND_CALLERS).filter(|&it| !fates.goes(it) && !is_part_of_teardown(&it))
    {
        let mut callers = webhooks::callers(fates.index, node);
        let count = callers.len();
        callers.retain(|caller| calls_install(fates, caller));
        if !callers.is_empty() {
            let names = some_of(callers.iter().map(|caller| &caller.name));
            let message = format!("it stays, but {names} would be left calling a backend that is removed");
            let mut remedy = Remedy::run("Remove or repoint those entries", [Command::on("edit", &node)]);
            if callers.len() == count {
                remedy = remedy.or(Remedy::run("delete it, since it has no others", [Command::on("delete", &node)]));
            }
            findings.block(node, Reason::BackendInUse, message, remedy);
        }
    }
    findings
}

pub fn conversions_that_stay(fates: &Fates) -> Findings {
    let (Fates { index, operator, .. }, mut findings) = (fates, Findings::default());
    for crd in index.of(builtin::CRD).filter(|&crd| !crd.never_converts && !fates.goes(crd)) {
        let is_operators = operator.crds.contains(&crd);
        if operator.services.is_empty() && !is_operators {
            continue;
        }
        let Some(service) = index.parse::<Crd>(crd).and_then(|crd| crd.conversion_service().cloned()) else { continue };
        if operator.services.contains(&service) || (is_operators && webhooks::is_missing(index, &service)) {
            let message = format!(
                "it stays, but converts through the Service {}/{}, without which its objects cannot be read",
                service.namespace, service.name
            );
            let take = if fates.intent.removes_install() {
                "Remove this CRD too, with crdPolicy: Delete; if it is outside the target, also name it in target.crds"
            } else {
                "Remove its operator first"
            };
            let migrate = "migrate its objects to one version and set spec.conversion.strategy to None";
            let remedy = Remedy::from(take).or(Remedy::run(migrate, [Command::on("edit", &crd)]));
            findings.block(crd, Reason::BackendInUse, message, remedy);
        }
    }
    findings
}

/// Without its parameters, an admission policy refuses every write that it covers.
pub fn policy_parameters(fates: &Fates) -> Findings {
    let (index, mut findings) = (fates.index, Findings::default());
    if fates.takes_nothing() {
        return findings;
    }
    for binding in index.of_any(&builtin::POLICY_BINDINGS).filter(|&it| !fates.goes(it) && !is_part_of_teardown(&it)) {
        if let Some(needed) = policies::parameters(index, binding, |node| fates.goes(node) && !fates.is_doomed(node))
            .into_iter()
            .flatten()
            .next()
        {
            let message = format!("it stays, but its policy takes parameters from {needed}, which is removed");
            let remedy = Remedy::run("Point it elsewhere, or remove it", [Command::on("delete", &binding)]);
            findings.block(binding, Reason::NeededElsewhere, message, remedy);
        }
    }
    findings
}
