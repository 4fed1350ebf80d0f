//! The steps that change an object and keep it: `handOver`, and `target.entries`.

use serde_json::{Value, json};

use crate::{
    api::{EntryType, ListEntry, Phase, is_part_of_teardown},
    index::{Index, Node},
    model::{Crd, Mutation, builtin, owners},
    plan::{
        decide::Fates,
        intent::Target,
        step::{Priority, Slot, Stage, Step, Steps},
    },
    record::Action,
};

const SLOT: Slot = (Stage::Remove, Phase::DrainingFinalizers);

/// The marks go last, and the managers after them, since both show what is still to be done.
pub fn hand_over<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    let (index, Some(heir)) = (fates.index, fates.intent.hand_over) else { return };
    for (&node, applied) in &fates.applied {
        let managers: Vec<_> = applied.ways.iter().flat_map(|way| way.field_managers.clone()).collect();
        let fields = owners::bequest(index.field_owners(node), &managers, heir);
        let mut marks = json!({});
        for way in applied.ways.iter().filter(|way| way.mark_on(&node).is_some()) {
            let keys = [
                ("labels", &way.name_label),
                ("labels", &way.namespace_label),
                ("annotations", &way.tracking_annotation),
            ];
            keys.into_iter()
                .filter_map(|(place, key)| Some((place, key.as_ref()?)))
                .for_each(|(place, key)| marks["metadata"][place][key] = Value::Null);
        }
        let fields = fields.map(|(from, gain)| {
            (Action::HandOver, Mutation::MoveFields { from, to: vec![gain] }, format!("its fields pass to {heir}"))
        });
        let marks = marks.get("metadata").is_some().then(|| Mutation::set(marks, &index.body(node)));
        let mut earlier = None;
        for (action, mutation, why) in
            fields.into_iter().chain(marks.map(|it| (Action::Untrack, it, "it stays, without the tool's marks".into())))
        {
            let step = steps.add(Step::writing(node.object, SLOT, mutation).shown(action, why));
            earlier.replace(step).into_iter().for_each(|earlier| steps.link(earlier, step, Priority::Required));
            steps.preparations.extend(applied.by.iter().map(|&manager| (step, manager)));
        }
    }
}

pub fn entries<'a>(fates: &Fates<'a>, steps: &mut Steps<'a>) {
    let (Fates { index, intent, .. }, Target::Entries(entries)) = (fates, &fates.intent.target) else { return };
    for node in
        index.all().filter(|it| !it.is_terminating() && !is_part_of_teardown(it) && !builtin::is_bootstrapped(it))
    {
        let reaches = |it: &&ListEntry| {
            let kind = &node.kind;
            [
                (&it.group, &kind.group),
                (&it.kind, &kind.kind),
                (&it.namespace, &node.namespace),
                (&it.object, &node.name),
            ]
            .iter()
            .all(|(wanted, its)| wanted.as_ref().is_none_or(|wanted| wanted == *its))
        };
        let names = |wanted| {
            entries.iter().filter(reaches).filter(|it| it.r#type == wanted).map(|it| &*it.name).collect::<Vec<_>>()
        };
        let is_named =
            |it: &&String| !builtin::is_kubernetes_finalizer(it) && names(EntryType::Finalizer).contains(&it.as_str());
        let finalizers: Vec<_> = node.finalizers.iter().filter(is_named).cloned().collect();
        let release =
            (!finalizers.is_empty()).then_some((Action::RemoveFinalizers, Mutation::RemoveFinalizers(finalizers)));
        let patch = without(index, node, names).map(|patch| (Action::Repair, Mutation::set(patch, &index.body(node))));
        for (action, mutation) in release.into_iter().chain(patch) {
            if !intent.has_started() || intent.we_did(&node, action) {
                steps.add(
                    Step::writing(node.object, SLOT, mutation)
                        .shown(action, "it stays, without what target.entries names"),
                );
            }
        }
    }
}

/// The merge patch that takes the named entries out of an object's body, if it has any.
fn without<'n>(index: &Index, node: Node, names: impl Fn(EntryType) -> Vec<&'n str>) -> Option<Value> {
    let (r#type, path): (_, &[&str]) = match node.kind.group_kind() {
        builtin::CRD => {
            let converts =
                names(EntryType::Conversion).contains(&&*node.name) && index.parse::<Crd>(node)?.converts_by_webhook();
            return converts.then(Crd::conversion_off);
        }
        builtin::NODE => (EntryType::Taint, &["spec", "taints"]),
        _ if node.is_any(&builtin::WEBHOOKS) => (EntryType::Webhook, &["webhooks"]),
        _ if node.is_any(&builtin::BINDINGS) => (EntryType::Account, &["subjects"]),
        _ => return None,
    };
    let names = Some(names(r#type)).filter(|names| !names.is_empty())?;
    let text = |item: &Value, key: &str| item[key].as_str().map(String::from);
    let name_of = |item: &Value| match r#type {
        EntryType::Taint => text(item, "key"),
        EntryType::Account if item["kind"] != "ServiceAccount" => None,
        EntryType::Account => {
            Some(format!("{}/{}", text(item, "namespace").unwrap_or(node.namespace.clone()), text(item, "name")?))
        }
        _ => text(item, "name"),
    };
    let body = index.body(node);
    let all = path.iter().fold(&body, |parent, key| &parent[key]).as_array()?;
    let rest: Vec<_> = all.iter().filter(|item| name_of(item).is_none_or(|name| !names.contains(&&*name))).collect();
    // The API server stores an empty list as none.
    let list = json!((!rest.is_empty()).then_some(&rest));
    (rest.len() < all.len()).then(|| path.iter().rev().fold(list, |inner, &key| json!({key: inner})))
}
