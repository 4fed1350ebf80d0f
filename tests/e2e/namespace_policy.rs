use crate::support::*;

const HOME: &str = "Namespace/widget-system";

fn with_policy<'a>(cluster: &'a Cluster, policy: &str) -> Teardown<'a> {
    cluster.submit(&policy.to_lowercase(), &format!("{WIDGETS}\ndeletionPolicy: Orphan\nnamespacePolicy: {policy}"))
}

#[test]
fn keep_leaves_even_an_empty_namespace() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let home = cluster.get(HOME);

    with_policy(&cluster, "Keep").succeeds();

    cluster.assert_kept([&home]);
    cluster.assert_gone(&[WIDGET_CONTROLLER]);
}

#[test]
fn delete_if_empty_takes_the_namespace_only_when_nothing_foreign_is_in_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let (home, notes) = (cluster.get(HOME), cluster.create(config_map("widget-system", "notes")));

    let first = with_policy(&cluster, "DeleteIfEmpty");
    let status = first.succeeds();

    cluster.assert_kept([&home, &notes]);
    let kept = status.items("/plan/kept").iter().find(|entry| entry.id() == HOME).expect("it is listed as kept");
    assert!(kept.text("/message").contains("notes"), "{kept}");

    cluster.delete(&first.id);
    cluster.delete(&notes.id());
    cluster.install_widgets();
    with_policy(&cluster, "DeleteIfEmpty").succeeds();

    cluster.assert_gone(&[HOME]);
}

#[test]
fn delete_takes_the_contents_that_the_plan_lists_but_nothing_that_the_operator_made() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let notes = cluster.create(config_map("widget-system", "notes"));
    let owner = cluster.create(widget("widget-system", "a"));
    let made = cluster.create(secret("widget-system", "made").owned_by(&owner));

    let teardown = with_policy(&cluster, "Delete");
    let blocker = teardown.is_blocked("NamespaceNotEmpty");

    assert!(blocker.to_string().contains(made.name()), "{blocker}");
    assert!(teardown.writes().is_empty());

    teardown.edit(json!({"suspend": true}));
    cluster.delete(&made.id());
    teardown.edit(json!({"suspend": false}));
    teardown.succeeds();

    assert_eq!(teardown.actions(&notes.id()), ["Collect"]);
    cluster.assert_gone(&[HOME]);
}

#[test]
fn kube_system_survives_every_policy() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let bystanders = [cluster.get("Namespace/kube-system"), cluster.create(config_map("kube-system", "coredns"))];

    for policy in ["Keep", "DeleteIfEmpty", "Delete"] {
        let agent = deployment("kube-system", "agent").with(json!({"metadata": {"labels": {"app": "agent"}}}));
        cluster.install([agent]);
        let target = "target: {installNamespace: kube-system, selector: {matchLabels: {app: agent}}}";
        let spec = format!("{target}\ndeletionPolicy: Orphan\nnamespacePolicy: {policy}");

        cluster.submit(&policy.to_lowercase(), &spec).succeeds();

        cluster.assert_gone(&["Deployment/kube-system/agent"]);
        cluster.assert_kept(&bystanders);
    }
}
