//! Who removed what, and when: from a record, or beforehand from a plan. It holds no object's contents.

use std::collections::{BTreeMap, HashMap, HashSet};

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::{Finding, RequestSpec},
    model::{Hook, Identity, Uid, builtin},
    plan::Plan,
    record::{Action, Asker, Entry, Milestone, Record, Role},
};

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    pub request: String,
    pub cluster: String,
    pub spec: RequestSpec,
    pub digest: String,
    /// planned, blocked, unfinished or succeeded.
    pub outcome: &'static str,
    pub asked_by: Option<Asker>,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub objects: Vec<Line>,
    pub blockers: Vec<Finding>,
    pub warnings: Vec<String>,
    pub skipped: Vec<Finding>,
    pub kept: Vec<Finding>,
    pub restores: Vec<Restore>,
    /// How many Secrets the backup holds.
    pub secrets: usize,
    /// What the record does not say, in sentences.
    pub not_recorded: Vec<String>,
}

#[derive(Serialize)]
pub struct Line {
    #[serde(flatten)]
    pub id: Identity,
    pub action: Action,
    /// When it was seen done, or else when its deletion began.
    pub time: Option<Timestamp>,
    pub restored: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct Restore {
    pub time: Timestamp,
    pub by: Option<String>,
    pub objects: usize,
}

/// The entries of a record that only a statement needs.
#[derive(Default)]
pub struct Log {
    done: HashMap<Uid, BTreeMap<Action, Timestamp>>,
    restored: HashMap<Uid, Timestamp>,
    restores: Vec<Restore>,
    kept: Vec<Finding>,
    ended: Option<Timestamp>,
}

impl Log {
    pub fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Done { at, action, uids } => {
                uids.iter().for_each(|uid| self.done.entry(uid.clone()).or_default().extend([(*action, *at)]))
            }
            Entry::PutBack { at, by, uids } => {
                self.restored.extend(uids.iter().map(|uid| (uid.clone(), *at)));
                self.restores.push(Restore { time: *at, by: by.clone(), objects: uids.len() });
            }
            Entry::Kept(finding) => self.kept.push(finding.clone()),
            Entry::Ended(at) => self.ended = Some(*at),
            _ => {}
        }
    }
}

impl Statement {
    pub fn of_plan(request: &str, cluster: &str, spec: &RequestSpec, plan: &Plan) -> Self {
        let mut steps: Vec<_> =
            plan.steps.iter().filter_map(|step| Some(((step.stage, step.phase), step.lasting()?))).collect();
        steps.retain(|(_, (action, _))| *action != Action::Keep);
        steps.sort_by_key(|(slot, _)| *slot);
        let line = |(_, (action, object)): (_, (_, &crate::model::Obj))| Line {
            id: object.identity(),
            action,
            time: None,
            restored: None,
        };
        Self {
            request: request.into(),
            cluster: cluster.into(),
            spec: spec.clone(),
            digest: plan.digest(),
            outcome: if plan.blockers.is_empty() { "planned" } else { "blocked" },
            objects: steps.into_iter().map(line).collect(),
            blockers: plan.blockers.clone(),
            warnings: plan.summary().warnings,
            skipped: plan
                .skipped
                .iter()
                .chain(plan.steps.iter().filter_map(|step| step.skips.as_deref()))
                .cloned()
                .collect(),
            kept: plan.kept.clone(),
            secrets: plan.unsaved.iter().filter(|it| it.object.is(builtin::SECRET)).count(),
            ..Self::default()
        }
    }

    pub fn of_record(record: &Record, log: Log) -> Self {
        let header = &record.header;
        let mut objects = lines(record, &log);
        objects.sort_by_cached_key(|line| (line.time.is_none(), line.time, line.action, line.id.to_string()));
        let mut seen = HashSet::new();
        let kept = log.kept.iter().chain(&header.plan.kept).filter(|it| seen.insert(it.key())).cloned().collect();
        let (is_old, has_succeeded) = (
            header.asker.is_none() && log.done.is_empty() && log.ended.is_none(),
            record.reached(Milestone::Succeeded),
        );
        let lacks_times = !is_old && objects.iter().any(|line| line.time.is_none());
        let gaps = [
            (header.asker.is_none(), "It does not record who asked."),
            (
                is_old,
                "It does not record when it ended, when each object went, any restore, or more than 50 objects that were kept. Each action is the one that was planned.",
            ),
            (
                lacks_times && has_succeeded,
                "An object with no time went while the run was interrupted, or went by itself.",
            ),
            (!is_old && !has_succeeded, "An object whose deletion has a time may still be terminating."),
            (
                lacks_times && !has_succeeded,
                "An object with no time was planned, and may or may not have been reached.",
            ),
        ];
        Self {
            request: header.name.clone(),
            cluster: header.cluster.clone(),
            spec: header.spec.clone(),
            digest: header.plan.digest.clone(),
            outcome: if has_succeeded { "succeeded" } else { "unfinished" },
            asked_by: header.asker.clone(),
            started: Some(header.started),
            ended: log.ended,
            objects,
            blockers: Vec::new(),
            warnings: header.plan.warnings.clone(),
            skipped: record.skipped.clone(),
            kept,
            restores: log.restores,
            secrets: record.secret_count(),
            not_recorded: gaps.into_iter().filter(|(holds, _)| *holds).map(|(_, gap)| gap.into()).collect(),
        }
    }
}

fn lines(record: &Record, log: &Log) -> Vec<Line> {
    let removal =
        |uid: &Uid| log.done.get(uid)?.iter().find(|(action, _)| action.removes()).map(|(action, at)| (*action, *at));
    let namespaces = record.members.values().filter(|member| member.id.group_kind() == builtin::NAMESPACE);
    let emptied: HashMap<_, _> = namespaces.filter_map(|it| Some((&it.id.name, removal(&it.id.uid)?.1))).collect();
    let line = |id: &Identity, action, time| Line {
        id: id.clone(),
        action,
        time,
        restored: log.restored.get(&id.uid).copied(),
    };
    let mut lines = Vec::new();
    // What was spared after it had been saved did not go.
    let was_spared = |uid| record.spared.get(uid).is_some_and(|whys| whys.iter().any(crate::record::Spared::keeps));
    for member in record.counted().filter(|it| removal(&it.id.uid).is_some() || !was_spared(&it.id.uid)) {
        let planned = match member.role {
            Role::Pruned => Action::Prune,
            Role::Collected | Role::Content => Action::Collect,
            role if role.is_resource() && !record.header.spec.cleans_up() => Action::Orphan,
            _ => Action::Delete,
        };
        lines.push(match removal(&member.id.uid) {
            Some((action, at)) => line(&member.id, action, Some(at)),
            None => line(&member.id, planned, emptied.get(&member.id.namespace).copied()),
        });
    }
    for Hook { id, api_version, kind, namespace, name, .. } in record.hooks.iter().cloned() {
        let time = log.done.get(&id).and_then(|done| done.get(&Action::RunHook)).copied();
        lines.push(line(&Identity { api_version, kind, namespace, name, uid: id }, Action::RunHook, time));
    }
    for changes in record.changes.values() {
        let actions: BTreeMap<_, _> = changes.iter().map(|change| (change.action, &change.id)).collect();
        // The removal of a finalizer is part of its object's deletion.
        for (action, id) in actions
            .into_iter()
            .filter(|(it, id)| *it != Action::RemoveFinalizers || !record.members.contains_key(&id.uid))
        {
            lines.push(line(id, action, log.done.get(&id.uid).and_then(|done| done.get(&action)).copied()));
        }
    }
    lines
}
