//! `Delete` on chains of references, beside a bare loop that knows the order.

use futures::{Stream, StreamExt, future::ready, stream};
use kube::{
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, PartialObjectMeta, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};

use crate::{measure::*, support::*};

type Widgets = kube::Api<PartialObjectMeta<DynamicObject>>;
type Event = watcher::Event<PartialObjectMeta<DynamicObject>>;

const IN_FLIGHT: usize = 64;

pub fn spec() -> String {
    format!("{WIDGETS}\ndeletionPolicy: Delete")
}

fn name(chain: usize, link: usize) -> String {
    format!("w-{chain}-{link}")
}

fn kind() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Widget"))
}

/// Ends with the cluster.
fn events(widgets: &Widgets) -> impl Stream<Item = Event> + use<> {
    watcher(widgets.clone(), watcher::Config::default())
        .default_backoff()
        .take_while(|e| ready(e.is_ok()))
        .filter_map(|e| ready(e.ok()))
}

/// Each link refers to the next.
pub fn set_up(cluster: &Cluster, chains: usize, length: usize) {
    cluster.install_widgets();
    cluster.create_all((0..chains).flat_map(|chain| {
        (0..length).map(move |link| {
            let next = (link + 1 < length).then(|| json!({"name": name(chain, link + 1)}));
            widget("default", &name(chain, link)).with(json!({"spec": {"widgetRef": next}}))
        })
    }));
    start_controller(cluster);
}

/// It releases a Widget as soon as that is terminating.
pub fn start_controller(cluster: &Cluster) {
    let client = cluster.client.clone();
    runtime().spawn(events(&Widgets::all_with(client.clone(), &kind())).for_each_concurrent(IN_FLIGHT, move |event| {
        let client = client.clone();
        async move {
            if let Event::Apply(widget) | Event::InitApply(widget) = event
                && widget.metadata.deletion_timestamp.is_some()
            {
                let api = Widgets::namespaced_with(client, &widget.metadata.namespace.unwrap(), &kind());
                let release = Patch::Merge(json!({"metadata": {"finalizers": null}}));
                api.patch(&widget.metadata.name.unwrap(), &PatchParams::default(), &release).await.ok();
            }
        }
    }));
}

pub fn check(cluster: &Cluster) {
    assert!(!has_crd_in(cluster, "example.com"), "a CRD is left");
}

fn bare_loop(cluster: &Cluster, chains: usize, length: usize) -> f64 {
    let api = Widgets::namespaced_with(cluster.client.clone(), "default", &kind());
    let due = events(&api).flat_map(|event| {
        stream::iter(match event {
            Event::InitDone => (0..chains).map(|chain| (chain, 0)).collect(),
            Event::Delete(gone) => {
                let place: Vec<usize> = gone.metadata.name.unwrap().split('-').flat_map(str::parse).collect();
                vec![(place[0], place[1] + 1)]
            }
            _ => Vec::new(),
        })
    });
    runtime().block_on(due.take(chains * (length + 1)).for_each_concurrent(IN_FLIGHT, async |(chain, link)| {
        if link < length {
            api.delete(&name(chain, link), &DeleteParams::background()).await.unwrap();
        }
    }));
    cluster.delete(WIDGET_CRD);
    cluster.wait_gone(WIDGET_CRD);
    0.0
}

pub fn delete() {
    let contenders: [Contender; _] = [
        ("teardown run", &|cluster| through_command_line(cluster, &spec(), &cluster.kubeconfig("cli"))),
        ("a bare loop", &|cluster| measure(cluster, || bare_loop(cluster, 600, 5))),
        ("the operator", &|cluster| through_operator(cluster, &spec(), &cluster.kubeconfig("operator"))),
    ];
    compare(&|cluster| set_up(cluster, 600, 5), &check, &contenders);
}
