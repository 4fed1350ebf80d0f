//! Puts back what a teardown removed. It overwrites nothing, so it can be repeated.

mod backup;
mod manifest;
mod plan;
mod run;

pub use self::{
    backup::Backup,
    plan::Restoration,
    run::{Outcome, run},
};
use crate::{
    cluster::Cluster,
    model::ApiError,
    observe::Observer,
    profiles::Catalog,
    record::{RecordError, RecordWriter, Store},
};

pub async fn open(store: Store) -> Result<(RecordWriter, Backup), RecordError> {
    let mut backup = Backup::default();
    let writer = RecordWriter::open(store, |entry| backup.add(entry)).await?;
    Ok((writer, backup))
}

pub async fn survey(cluster: &Cluster, backup: &Backup, catalog: &Catalog) -> Result<Restoration, ApiError> {
    let observer = Observer::new(cluster, catalog, backup.namespaces().into_iter().collect());
    Ok(observer.ask(|snapshot| plan::plan(backup, snapshot, catalog)).await?.1)
}
