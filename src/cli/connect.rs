//! Finds the cluster as kubectl does.

use std::{path::Path, time::Duration};

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use super::{Failure, args::Connection, proxy};
use crate::{
    cluster::{Cluster, Fence},
    model::{ApiError, Obj},
    observe,
    profiles::Catalog,
    text::{inert, nearest},
};

/// Each call is tried several times, and a person is waiting.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Session {
    pub cluster: Cluster,
    /// Names the cluster for the person about to change it.
    pub title: String,
    pub context: String,
    /// That of the context.
    pub namespace: String,
}

impl Connection {
    /// The configuration, and the name of its context.
    pub async fn config(&self) -> Result<(Config, String), Failure> {
        let failed = |error: KubeconfigError| match error {
            // The parser's own message quotes the file, credentials and all.
            KubeconfigError::Parse(_) => Failure::Error("the kubeconfig is not valid YAML".into()),
            KubeconfigError::CurrentContextNotSet => {
                Failure::Error("the kubeconfig has no current context: give --context".into())
            }
            error => Failure::Error(format!("cannot use the kubeconfig: {error}")),
        };
        let Some(kubeconfig) = self.read().map_err(failed)? else {
            let nowhere = "no cluster: there is no kubeconfig; give --kubeconfig or set KUBECONFIG";
            // Whoever names a context does not mean the cluster that this Pod happens to be in.
            let in_cluster = if self.context.is_none() { Config::incluster().ok() } else { None };
            return Ok((in_cluster.ok_or(Failure::Error(nowhere.into()))?, "in-cluster".into()));
        };
        let context = self.context.clone().or_else(|| kubeconfig.current_context.clone());
        let names = || kubeconfig.contexts.iter().map(|context| context.name.as_str());
        if let Some(unknown) = context.as_deref().filter(|context| !names().any(|name| name == *context)) {
            let hint = nearest(unknown, names()).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            let known = names().take(30).collect::<Vec<_>>().join(", ");
            let known = if known.is_empty() { "it has none".into() } else { format!("it has {known}") };
            return Err(Failure::Error(format!("the kubeconfig has no context named {unknown} ({known}){hint}")));
        }
        let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
        let context = context.unwrap_or_default();
        let stated_proxy = stated_proxy(&kubeconfig, &context);
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(failed)?;
        config.proxy_url =
            proxy::choose(&config.cluster_url, stated_proxy, config.proxy_url.take(), &Matcher::from_env());
        Ok((config, context))
    }

    /// Files in `KUBECONFIG` are merged, and those that do not exist are passed over.
    fn read(&self) -> Result<Option<Kubeconfig>, KubeconfigError> {
        if let Some(path) = &self.kubeconfig {
            return read_one(path).map(Some);
        }
        let paths: Vec<_> = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
            Some(paths) => std::env::split_paths(&paths).collect(),
            None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        paths.iter().filter(|path| path.exists()).try_fold(None, |merged: Option<Kubeconfig>, path| {
            merged.unwrap_or_default().merge(read_one(path)?).map(Some)
        })
    }

    pub async fn open(&self) -> Result<Session, Failure> {
        let (mut config, context) = self.config().await?;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let namespace = config.default_namespace.clone();
        let cluster = Cluster::connect(config, self.concurrency, Fence::default())?;
        Ok(Session { title: format!("{} ({})", inert(&context), cluster.url()), cluster, context, namespace })
    }
}

fn stated_proxy(kubeconfig: &Kubeconfig, context: &str) -> Option<Uri> {
    let context = kubeconfig.contexts.iter().find(|named| named.name == context)?.context.as_ref()?;
    let cluster = kubeconfig.clusters.iter().find(|named| named.name == context.cluster)?.cluster.as_ref()?;
    cluster.proxy_url.as_ref()?.parse().ok()
}

/// kubectl writes an empty current context where there is none, which must not win a merge.
fn read_one(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let mut kubeconfig = Kubeconfig::read_from(path)?;
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

/// The built-in profiles, then the cluster's, then those from the user's file.
pub async fn catalog(cluster: &Cluster, from_file: &[Obj]) -> Result<Catalog, ApiError> {
    let in_cluster = match observe::profiles(cluster).await {
        Err(error) if error.is_forbidden() => {
            tracing::warn!("listing TeardownProfiles is not allowed, so any in the cluster are not used");
            Vec::new()
        }
        result => result?,
    };
    Ok(Catalog::with(&[&in_cluster[..], from_file].concat()))
}
