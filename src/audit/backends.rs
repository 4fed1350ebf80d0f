//! What the API server would call or read, and cannot.

use serde_json::Value;

use super::Leftover;
use crate::{
    api::{EntryType, Reason},
    index::{Index, Node, webhooks},
    model::{Crd, GroupKind, ServiceRef, builtin, group_of_crd},
    profiles::path::values,
    text::some_of,
};

pub fn find<'a>(index: &Index<'a>) -> Vec<Leftover<'a>> {
    let mut found: Vec<_> = index.of_any(&builtin::BACKEND_CALLERS).flat_map(|node| callers(index, node)).collect();
    found.extend(index.of(builtin::CRD).filter(|crd| !crd.never_converts).filter_map(|crd| conversion(index, crd)));
    found.extend(index.of_any(&builtin::POLICY_BINDINGS).filter_map(|binding| parameters(index, binding)));
    found
}

/// Why nothing answers, as a clause, and whether that is sure. One with a workload is down, and no leftover.
fn why_dead(index: &Index, service: &ServiceRef) -> Option<(String, bool)> {
    let name = format!("its Service {}/{}", service.namespace, service.name);
    if webhooks::is_missing(index, service) {
        return Some((format!("{name} is gone"), true));
    }
    (webhooks::is_dead(index, service) && webhooks::behind(index, service).is_empty())
        .then(|| (format!("nothing is behind {name}"), false))
}

fn callers<'a>(index: &Index<'a>, node: Node<'a>) -> Vec<Leftover<'a>> {
    let (all, body) = (webhooks::callers(index, node), index.body(node));
    let mut found = Vec::new();
    for (place, caller) in all.iter().enumerate() {
        let Some((why, is_sure)) = caller.service.as_ref().and_then(|service| why_dead(index, service)) else {
            continue;
        };
        let (is_webhook, webhook) = (!node.is(builtin::API_SERVICE), &body["webhooks"][place]);
        let covered = |path| {
            let all: std::collections::BTreeSet<_> =
                values(webhook, path).into_iter().filter_map(Value::as_str).collect();
            some_of(all).to_lowercase()
        };
        let effect = match webhook["failurePolicy"].as_str() {
            _ if !is_webhook => "no namespace can finish deleting".into(),
            _ if covered("rules[].resources[]").is_empty() => "it can never be called".into(),
            Some("Ignore") => format!("writes to {} are slowed, and go unchecked", covered("rules[].resources[]")),
            _ => format!(
                "it refuses every request that it matches (operations: {}; resources: {})",
                covered("rules[].operations[]"),
                covered("rules[].resources[]")
            ),
        };
        let leftover = Leftover::new(node, Reason::DeadBackend, format!("{why}, so {effect}")).sure_if(is_sure);
        found.push((leftover.under([&caller.name].into_iter().chain(&caller.groups)), &caller.name));
    }
    // The other webhooks of its configuration are alive.
    if found.len() < all.len() {
        return found.into_iter().map(|(leftover, name)| leftover.entry(EntryType::Webhook, name)).collect();
    }
    let is_sure = found.iter().all(|(leftover, _)| leftover.is_sure);
    let worst = found.into_iter().map(|(leftover, _)| leftover).min_by_key(|it| !it.message.contains("refuses"));
    Vec::from_iter(worst.map(|leftover| leftover.sure_if(is_sure)))
}

fn conversion<'a>(index: &Index<'a>, crd: Node<'a>) -> Option<Leftover<'a>> {
    let (why, is_sure) = why_dead(index, index.parse::<Crd>(crd)?.conversion_service()?)?;
    let message =
        format!("{why}, so its objects cannot be converted, and a namespace that holds one may never finish deleting");
    let leftover = Leftover::new(crd, Reason::DeadBackend, message).sure_if(is_sure).under([group_of_crd(&crd.name)]);
    Some(leftover.entry(EntryType::Conversion, &crd.name))
}

fn parameters<'a>(index: &Index<'a>, binding: Node<'a>) -> Option<Leftover<'a>> {
    let (body, policy) = (index.body(binding), crate::index::policies::of_binding(index, binding)?);
    let (policy, reference) = (index.body(policy), &body["spec"]["paramRef"]);
    let kind = &policy["spec"]["paramKind"];
    let kind = GroupKind::of(kind["apiVersion"].as_str()?, kind["kind"].as_str()?);
    let (missing, is_sure) = match index.kind(kind) {
        None if index.snapshot.is_stale(kind.group) => return None,
        None => (format!("the kind {}", kind.kind), true),
        Some(served) if reference["parameterNotFoundAction"] == "Deny" && served.listing.is_complete() => {
            let found = crate::index::policies::parameters(index, binding, |it| it.is(kind))?;
            // Without a namespace, each namespace may be meant to bring its own.
            let is_exact = !served.definition().namespaced || reference["namespace"].is_string();
            found.is_empty().then(|| {
                (format!("the {} {}", kind.kind, reference["name"].as_str().unwrap_or("that it selects")), is_exact)
            })?
        }
        Some(_) => return None,
    };
    let denies = policy["spec"]["failurePolicy"] != "Ignore"
        && values(&body, "spec.validationActions[]").contains(&&"Deny".into());
    let effect = if denies { "refuses every write that it matches" } else { "checks nothing" };
    let message = format!("its policy takes parameters from {missing}, which is gone, so it {effect}");
    Some(Leftover::new(binding, Reason::MissingParameters, message).sure_if(is_sure).under([kind.group]))
}
