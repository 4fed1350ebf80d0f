//! `remove`: a scan and a run in one.

use serde_json::json;

use super::{
    Failure,
    args::{self, Connection, Output, RequestOutput},
    backups::Backup,
    live::reading,
    lookup, note, print,
    run::{Job, carry_out},
};
use crate::{
    api::{Command, CrdPolicy, DeletionPolicy, InUsePolicy, RequestSpec},
    observe,
    record::Milestone,
    scan::{Suggestion, request_name},
};

pub async fn remove(connection: &Connection, args: args::Remove) -> Result<(), Failure> {
    let args::Remove { name: typed, delete, namespace, running, output, answers, .. } = args;
    let session = connection.open().await?;
    let look_up = || lookup::request_for(&session, &typed, namespace.as_deref());
    if output == RequestOutput::Yaml {
        let found = look_up().await?;
        return print(Suggestion { spec: answers.apply(&under_policy(found.spec.clone(), delete))?, ..found }.yaml()?);
    }

    let cluster_id = reading(&session.title, observe::cluster_id(&session.cluster)).await?;
    let place = namespace.as_ref().unwrap_or(&session.namespace);
    let key = json!([cluster_id, "remove", typed, (typed.matches('/').count() == 1).then_some(place)]);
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
    let output = if output == RequestOutput::Json { Output::Json } else { Output::Text };
    let base = under_policy(base, delete);
    let job = Job { name, base, profiles: Vec::new(), answers, command, running, output, asks_questions: true };
    carry_out(session, cluster_id, backup, job).await
}

/// Without whatever the other policy alone allows.
fn under_policy(mut spec: RequestSpec, cleans_up: bool) -> RequestSpec {
    if cleans_up {
        spec.crd_policy.take_if(|policy| *policy == CrdPolicy::Keep);
    } else {
        spec.orphan.clear();
        spec.in_use_policy =
            spec.in_use_policy.map(|it| if it == InUsePolicy::Delete { InUsePolicy::Leave } else { it });
    }
    let policy = if cleans_up { DeletionPolicy::Delete } else { DeletionPolicy::Orphan };
    RequestSpec { deletion_policy: Some(policy), approved_plan: None, ..spec }
}
