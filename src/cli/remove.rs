//! `remove` and `decommission`, which write their own requests.

use serde_json::json;

use super::{
    Failure,
    args::{self, Connection, RequestOutput},
    backups::Backup,
    connect::catalog,
    live::reading,
    lookup, note, print,
    run::{Job, carry_out},
};
use crate::{
    api::{Command, CrdPolicy, DeletionPolicy, InUsePolicy, RequestSpec, Target, WholeCluster},
    observe,
    record::Milestone,
    scan::{Suggestion, request_name},
};

pub async fn remove(connection: &Connection, args: args::Remove) -> Result<(), Failure> {
    let args::Remove { name: typed, delete, namespace, running, output, answers, .. } = args;
    let session = connection.open().await?;
    let look_up = async || match lookup::request_for(&session, &typed, namespace.as_deref()).await {
        // A tool that has gone can have left its marks.
        Err(Failure::Usage(_))
            if answers.hand_over.is_some() && catalog(&session.cluster, &[]).await?.get(&typed).is_some() =>
        {
            Ok(Suggestion::new(&typed, Target { profiles: vec![typed.clone()], ..Target::default() }, None))
        }
        found => found,
    };
    if output == RequestOutput::Yaml {
        let found = look_up().await?;
        return print(Suggestion { spec: answers.apply(&under_policy(found.spec.clone(), delete))?, ..found }.yaml()?);
    }

    let cluster_id = reading(&session.title, observe::cluster_id(&session.cluster)).await?;
    let place = namespace.as_ref().unwrap_or(&session.namespace);
    let key = json!([
        cluster_id,
        "remove",
        typed,
        (typed.matches('/').count() == 1 && !typed.contains(':')).then_some(place).or(namespace.as_ref())
    ]);
    let name = request_name(&typed);
    let backup = Backup::open(running.backup.clone(), &name, key).await?;
    // A teardown erases what a scan goes by, so its record says what the name meant.
    let earlier = backup.writer.record().filter(|it| it.header.name == name && !it.reached(Milestone::Restored));
    let base = match earlier {
        Some(record) if !record.is_closed() => record.header.spec.clone(),
        _ => match (look_up().await, earlier) {
            (Ok(found), _) => {
                found.advice(delete).into_iter().for_each(|advice| note(super::render::paragraph("! ", &advice)));
                found.spec
            }
            (Err(Failure::Usage(_)), Some(record)) => record.header.spec.clone(),
            (Err(failure), _) => return Err(failure),
        },
    };

    let command = Command::teardown(["remove", &typed, if delete { "--delete" } else { "--orphan" }]);
    let command = Some(command.with(namespace.iter().flat_map(|namespace| ["-n", namespace])));
    let (base, output) = (under_policy(base, delete), output.of_a_run());
    let job = Job { name, base, profiles: Vec::new(), answers, command, running, output, asks_questions: true };
    carry_out(session, cluster_id, backup, job).await
}

pub async fn decommission(connection: &Connection, args: args::Decommission) -> Result<(), Failure> {
    let args::Decommission { running, output, answers } = args;
    if running.yes && !running.dry_run && connection.context.is_none() {
        return Err(Failure::Usage(
            "--yes needs --context, so that it cannot hit the wrong cluster; kubectl config current-context prints the current one".into(),
        ));
    }
    let session = connection.open().await?;
    let uid = reading(&session.title, observe::cluster_id(&session.cluster)).await?;
    if uid == session.cluster.url() {
        return Err(Failure::Error(
            "only an admin may decommission a cluster, and you may not read kube-system".into(),
        ));
    }
    let (name, target) =
        ("decommission", Target { cluster: Some(WholeCluster { uid: uid.clone() }), ..Target::default() });
    let base = RequestSpec { target, deletion_policy: Some(DeletionPolicy::Delete), ..RequestSpec::default() };
    if output == RequestOutput::Yaml {
        return print(
            Suggestion { name: name.into(), spec: answers.apply(&base)?, keeps_crds_because: None, note: None }
                .yaml()?,
        );
    }
    let backup = Backup::open(running.backup.clone(), name, json!([uid, name, base.target])).await?;
    // What an unfinished run was told to spare stays spared.
    let base = backup
        .writer
        .record()
        .filter(|it| !it.is_closed() && it.header.spec.target == base.target)
        .map_or(base.clone(), |it| it.header.spec.clone());
    let (name, command, output) = (name.into(), Some(Command::teardown([name])), output.of_a_run());
    let job = Job { name, base, profiles: Vec::new(), answers, command, running, output, asks_questions: true };
    carry_out(session, uid, backup, job).await
}

/// Without whatever the other policy alone allows.
fn under_policy(mut spec: RequestSpec, cleans_up: bool) -> RequestSpec {
    if cleans_up {
        spec.crd_policy.take_if(|policy| *policy == CrdPolicy::Keep);
    } else {
        spec.orphan.clear();
        spec.helm_hooks = None;
        spec.in_use_policy =
            spec.in_use_policy.map(|it| if it == InUsePolicy::Delete { InUsePolicy::Leave } else { it });
    }
    let policy = if cleans_up { DeletionPolicy::Delete } else { DeletionPolicy::Orphan };
    RequestSpec { deletion_policy: Some(policy), approved_plan: None, ..spec }
}
