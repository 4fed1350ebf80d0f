//! Finds the cluster as kubectl does.

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use super::{Failure, args::Connection};
use crate::{
    cluster::{Cluster, Fence},
    model::{ApiError, Obj},
    observe,
    profiles::Catalog,
    text::inert,
};

pub struct Session {
    pub cluster: Cluster,
    /// Names the cluster for the person about to change it.
    pub title: String,
}

impl Connection {
    /// The configuration, and the name of its context.
    pub async fn config(&self) -> Result<(Config, String), Failure> {
        let failed = |error: KubeconfigError| match error {
            // The parser's own message quotes the file, credentials and all.
            KubeconfigError::Parse(_) => Failure::Error("the kubeconfig is not valid YAML".into()),
            error => Failure::Error(format!("cannot use the kubeconfig: {error}")),
        };
        let Some(kubeconfig) = self.read().map_err(failed)? else {
            let nowhere = "no cluster: there is no kubeconfig; give --kubeconfig or set KUBECONFIG";
            return Ok((Config::incluster().map_err(|_| Failure::Error(nowhere.into()))?, "in-cluster".into()));
        };
        let context = self.context.clone().or_else(|| kubeconfig.current_context.clone());
        let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
        Ok((Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(failed)?, context.unwrap_or_default()))
    }

    /// Files in `KUBECONFIG` are merged, and those that do not exist are passed over.
    fn read(&self) -> Result<Option<Kubeconfig>, KubeconfigError> {
        if let Some(path) = &self.kubeconfig {
            return Kubeconfig::read_from(path).map(Some);
        }
        let paths: Vec<_> = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
            Some(paths) => std::env::split_paths(&paths).collect(),
            None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        paths.iter().filter(|path| path.is_file()).try_fold(None, |merged: Option<Kubeconfig>, path| {
            merged.unwrap_or_default().merge(Kubeconfig::read_from(path)?).map(Some)
        })
    }

    pub async fn open(&self) -> Result<Session, Failure> {
        let (config, context) = self.config().await?;
        let cluster = Cluster::connect(config, self.concurrency, Fence::default())?;
        Ok(Session { title: format!("{} ({})", inert(&context), cluster.url()), cluster })
    }
}

/// The built-in profiles, then the cluster's, then those from the user's file.
pub async fn catalog(cluster: &Cluster, from_file: &[Obj]) -> Result<Catalog, ApiError> {
    let in_cluster = match observe::profiles(cluster).await {
        Err(error) if error.is_forbidden() => {
            tracing::warn!("TeardownProfiles may not be listed, so any in the cluster are not used");
            Vec::new()
        }
        result => result?,
    };
    Ok(Catalog::with(&[&in_cluster[..], from_file].concat()))
}
