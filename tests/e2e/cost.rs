//! Cost follows the work. These count calls, which do not depend on the machine.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::support::*;

/// No plan here concerns that kind, so each list of it is a listing of the whole cluster.
fn listings(calls: &[Call]) -> usize {
    calls
        .iter()
        .filter(|call| call.by_product() && call.verb == "list" && call.uri.starts_with("/api/v1/podtemplates"))
        .count()
}

fn calls_since(cluster: &Cluster, known: usize) -> Vec<Call> {
    cluster.audit().split_off(known).into_iter().filter(|call| call.by_product() && call.resource != "leases").collect()
}

#[test]
fn a_teardown_lists_the_cluster_at_most_five_times_however_often_it_plans() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let widgets = cluster.create_all((0..4).map(|index| widget("default", &format!("w-{index}"))));
    let teardown =
        cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Delete\nnamespacePolicy: Delete")));
    let known = cluster.audit().len();
    let lists = |resource: &str| {
        calls_since(&cluster, known).iter().filter(|call| call.resource == resource && call.verb == "list").count()
    };

    let mut run = cluster.spawn(teardown.run_command(&[]));
    for widget in &widgets {
        wait_until("it is terminating", || cluster.get(&widget.id()).is_terminating());
        let before = lists("widgets");
        cluster.patch(&widget.id(), json!({"metadata": {"finalizers": []}}));
        wait_until("it looks again", || lists("widgets") > before);
    }
    let status = run.wait().exits(0).json();

    let listings = listings(&calls_since(&cluster, known));
    let plans = lists("customresourcedefinitions");
    assert!((3..=5).contains(&listings) && plans > 5, "{listings} listings, {plans} plans");
    teardown.check(&status);
}

#[test]
fn a_dependent_that_is_made_while_a_deletion_is_refused_is_still_detached() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let database = cluster.create(widget("default", "database"));
    let teardown = cluster.prepare(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    let proxy = cluster.proxy("cli");
    proxy.inject(|call| call.is("DELETE", "/widgets/database").then_some(Fault::Refuse(403)));
    let mut run = cluster.spawn(proxy.route(teardown.run_command(&[])));
    wait_until("it has failed twice", || proxy.faults() >= 2);

    let late = cluster.create(secret("default", "late").owned_by(&database));
    teardown.allow(&late.id());
    wait_until("it is detached", || cluster.get(&late.id()).owners().is_empty());
    proxy.release();

    teardown.check(&run.wait().exits(0).json());
    cluster.assert_kept([&late]);
}

#[test]
fn status_writes_cost_a_blocked_request_no_calls_and_a_refused_one_no_backup_space() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let mut without_subresource = crd("example.com", "Widget");
    without_subresource["spec"]["versions"][0]["subresources"] = Value::Null;
    cluster.install([without_subresource]);
    let plain = |name| object("example.com/v1", "Widget", "default", name);
    let owner = cluster.create(plain("owner"));
    let mut kid = plain("kid").owned_by(&owner);
    kid["metadata"]["ownerReferences"][0]["controller"] = json!(true);
    cluster.create(kid);
    let only = |name| {
        format!("target: {{resources: [{{kind: Widget, namespace: default, name: {name}}}]}}\ndeletionPolicy: Delete")
    };
    let write_statuses = |until: &dyn Fn(usize) -> bool| {
        for seen in (0..).take_while(|&count| !until(count)) {
            cluster.patch(&owner.id(), json!({"status": {"seen": seen}}));
            std::thread::sleep(Duration::from_millis(100));
        }
    };

    let blocked = cluster.submit("kid", &format!("{}\ndryRun: true", only("kid")));
    blocked.is_blocked("PutBack");
    let known = cluster.audit().len();
    write_statuses(&|count| count == 40);
    let calls: Vec<_> = calls_since(&cluster, known).iter().map(Call::summary).collect();
    assert!(calls.len() <= 4, "{calls:#?}");
    cluster.patch(&owner.id(), json!({"spec": {"changed": true}}));
    wait_until("it plans again", || calls_since(&cluster, known).len() > calls.len() + 4);
    assert_eq!(listings(&calls_since(&cluster, known)), 0);
    cluster.delete(&blocked.id);

    let service = cluster.create(service_for("default", "none"));
    let mut webhook = webhook_calling(&service, "guard", "example.com");
    webhook["webhooks"][0]["rules"][0]["operations"] = json!(["DELETE"]);
    cluster.create(webhook.clone());
    wait_until("the webhook is in force", || {
        cluster.call("DELETE", &(cluster.path_of(&owner) + "?dryRun=All"), &Value::Null).is_err()
    });
    let refused = cluster.submit("owner", &only("owner"));
    refused.is_stuck("BlockedByWebhook");
    let (known, parts) = (cluster.audit().len(), cluster.list("Secret/teardown-system").len());
    let has_tried_again = || calls_since(&cluster, known).iter().filter(|call| call.verb == "delete").count() >= 2;
    write_statuses(&|count| count > 900 || has_tried_again());
    assert!(has_tried_again());
    assert_eq!(cluster.list("Secret/teardown-system").len(), parts);
    cluster.delete(&webhook.id());
    refused.succeeds();
}

#[test]
fn requests_that_start_together_share_their_listings_and_the_backups_have_a_cap() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.install_widgets();
    let dry_run = |index| request(&format!("r-{index}"), &format!("{WIDGETS}\ndeletionPolicy: Orphan\ndryRun: true"));
    cluster.create_all((0..12).map(dry_run));
    let mut operator = cluster.operator();
    operator.flags = vec!["--backup-limit-mib=1".into()];
    operator.restart();
    wait_until("all are planned", || {
        cluster.list("TeardownRequest").iter().all(|it| it["status"]["state"] == "DryRunPassed")
    });
    assert!(listings(&cluster.audit()) <= 4, "{}", listings(&cluster.audit()));

    let noise =
        || json!({"spec": {"noise": std::iter::repeat_with(fastrand::alphanumeric).take(900_000).collect::<String>()}});
    let widgets = cluster.create_all(["a", "b"].map(|name| widget("default", name).with(noise())));
    let only = |name| {
        format!("target: {{resources: [{{kind: Widget, namespace: default, name: {name}}}]}}\ndeletionPolicy: Orphan")
    };
    cluster.submit("a", &only("a")).succeeds();
    let second = cluster.submit("b", &only("b"));
    assert!(second.is_blocked("TooLarge").text("/message").contains("the limit is 1 MiB"));
    cluster.assert_kept([&widgets[1]]);
    operator.flags.clear();
    operator.restart();
    second.succeeds();
}

#[test]
fn an_unrelated_api_that_hangs_or_breaks_off_is_named_and_a_slow_one_that_matters_is_waited_for() {
    let cluster = Cluster::start();
    cluster.install([crd("example.com", "Widget"), crd("slow.org", "Report")]);
    cluster.create_all([widget("default", "a"), object("slow.org/v1", "Report", "default", "r")]);
    let proxy = cluster.proxy("cli");
    let lists = Arc::new(AtomicUsize::new(0));
    let plan = |kind: &str, fault: Fault| {
        let lists = lists.clone();
        let mut hide_its_crd = as_aggregated("slow.org", |_| (), |_, _| ());
        proxy.inject(move |call| {
            if call.is("GET", "/slow.org/v1/reports") {
                lists.fetch_add(1, Ordering::Relaxed);
                Some(fault.clone())
            } else {
                hide_its_crd(call)
            }
        });
        let file = cluster.request_file(
            "r",
            &format!("target: {{resources: [{{kind: {kind}, namespace: default}}]}}\ndeletionPolicy: Orphan"),
        );
        cluster.run(proxy.route(cluster.command("teardown", &["plan", &file]))).exits(0)
    };

    plan("Widget", Fault::Hang).says("reports.slow.org cannot be listed");
    assert_eq!(lists.load(Ordering::Relaxed), 1);
    plan("Widget", Fault::Cut).says("reports.slow.org cannot be listed");
    plan("Report", Fault::Delay(Duration::from_secs(5))).says("1 Report");
}
