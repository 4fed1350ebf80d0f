//! Each cause of a stuck namespace ends with one `remove` and at most the one command that it prints. The
//! same request does it through the operator.

use super::spec_for;
use crate::support::*;

const ABSENT: &str = "gone.example.net/hold";

/// Makes the namespaces `typed` and `applied` stuck. Each closure gets a namespace's name.
struct Case<'c> {
    fill: &'c dyn Fn(&Cluster, &str),
    /// The reason, and a word of the command to paste, unless it ends by itself.
    stuck_on: Option<(&'c str, &'c str)>,
}

fn delete_and_wait(cluster: &Cluster, names: &[&str]) {
    let ids: Vec<_> = names.iter().map(|name| namespace(name).id()).collect();
    ids.iter().for_each(|id| cluster.delete(id));
    wait_until("Kubernetes has done what it can", || {
        ids.iter().all(|id| !cluster.get(id).items("/status/conditions").is_empty())
    });
}

fn frees(case: Case) {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.apply_all([crd("example.com", "Widget")]);
    let neighbour = cluster.create(widget("default", "neighbour").holding(&[WIDGET_FINALIZER, ABSENT]));
    for name in ["typed", "applied"] {
        cluster.create_namespace(name);
        (case.fill)(&cluster, name);
        delete_and_wait(&cluster, &[name]);
        if name == "typed" {
            by_command(&cluster, &case)
        } else {
            by_operator(&cluster, &case)
        }
        cluster.assert_gone(&[&namespace(name).id()]);
        cluster.skip_restore_check("the next namespace may get the same dead backend");
    }
    cluster.assert_kept([&neighbour]);
    assert_eq!(cluster.get(&neighbour.id()).finalizers(), neighbour.finalizers());
}

fn by_command(cluster: &Cluster, case: &Case) {
    let forcing = cluster.cli(&["remove", "ns/typed", "--orphan", "--force-finalizer", ABSENT, "-o", "yaml"]).exits(0);
    let teardown = cluster.prepare(yaml(&forcing.stdout));
    let mut run =
        cluster.spawn(cluster.command("teardown", &["remove", "namespace/typed", "--orphan", "--yes", "-o", "json"]));
    if let Some((reason, word)) = case.stuck_on {
        let line = wait_for("it prints a command", || {
            run.assert_running();
            let screen = run.stderr();
            let commands = screen.split_once(reason)?.1.lines().map(|line| line.trim_start_matches([' ', '→']));
            commands
                .filter(|line| line.starts_with("kubectl") || line.starts_with("teardown"))
                .find(|line| line.contains(word))
                .map(String::from)
        });
        if line.starts_with("teardown") {
            wait_until("it says how to go on", || run.stderr().contains("stop this one with Ctrl-C"));
            run.signal(Signal::INT);
            run.wait().exits(3);
            run = cluster.spawn(cluster.shell(&line));
        } else {
            cluster.run(cluster.command("sh", &["-c", &line])).exits(0);
        }
    }
    let output = run.wait().exits(0);
    assert!(!output.stderr.contains("neighbour"), "{}", output.stderr);
    teardown.check(&output.json());
}

fn by_operator(cluster: &Cluster, case: &Case) {
    let teardown = cluster.submit("applied", &spec_for(&["applied"], "deletionPolicy: Orphan"));
    if let Some((reason, word)) = case.stuck_on {
        teardown.paste(&teardown.is_stuck(reason), word);
    }
    teardown.succeeds();
}

fn frees_from_a_finalizer_on(object: fn(&str, &str) -> Value) {
    let fill = |cluster: &Cluster, name: &str| drop(cluster.create(object(name, "held").holding(&[ABSENT])));
    frees(Case { fill: &fill, stuck_on: Some(("ForeignFinalizer", "force")) });
}

#[test]
fn a_custom_resource_and_its_operators_finalizer_on_a_secret() {
    let fill = |cluster: &Cluster, name: &str| {
        cluster.create_all([widget(name, "held"), secret(name, "keys").holding(&["example.com/protection"])]);
    };
    frees(Case { fill: &fill, stuck_on: None });
}

#[test]
fn a_finalizer_on_a_secret() {
    frees_from_a_finalizer_on(secret);
}

#[test]
fn a_finalizer_on_a_service() {
    frees_from_a_finalizer_on(load_balancer);
}

#[test]
fn a_finalizer_on_an_ingress() {
    frees_from_a_finalizer_on(ingress);
}

#[test]
fn a_finalizer_on_a_claim() {
    frees_from_a_finalizer_on(claim);
}

#[test]
fn a_finalizer_on_a_pod() {
    frees_from_a_finalizer_on(pod);
}

#[test]
fn a_finalizer_on_the_namespace() {
    let fill = |cluster: &Cluster, name: &str| drop(cluster.patch(&namespace(name).id(), json!({}).holding(&[ABSENT])));
    frees(Case { fill: &fill, stuck_on: Some(("ForeignFinalizer", "force")) });
}

fn add_entry(cluster: &Cluster, name: &str, entry: &str) {
    let held = cluster.get(&namespace(name).id()).with(json!({"spec": {"finalizers": ["kubernetes", entry]}}));
    cluster.call("PUT", &format!("/api/v1/namespaces/{name}/finalize"), &held).unwrap();
}

#[test]
fn an_entry_in_spec_finalizers() {
    frees(Case {
        fill: &|cluster, name| add_entry(cluster, name, ABSENT),
        stuck_on: Some(("ForeignFinalizer", "force")),
    });
}

fn add_dead_webhook(cluster: &Cluster, name: &str) {
    let trial = cluster.path_of(&cluster.create(widget(name, "guarded"))) + "?dryRun=All";
    cluster.create(webhook_calling(&service_for("default", "missing"), name, "example.com"));
    wait_until("the webhook is in force", || cluster.call("DELETE", &trial, &Value::Null).is_err());
}

#[test]
fn a_dead_webhook() {
    frees(Case { fill: &add_dead_webhook, stuck_on: Some(("BlockedByWebhook", "delete")) });
}

#[test]
fn a_dead_api_service() {
    let fill = |cluster: &Cluster, name: &str| {
        cluster.create(api_service_calling(&service_for("default", "missing"), &format!("{name}.example.org")));
        cluster.wait_for_stale_discovery(&format!("{name}.example.org"));
    };
    frees(Case { fill: &fill, stuck_on: Some(("StaleDiscovery", "delete")) });
}

#[test]
fn a_dead_conversion() {
    let fill = |cluster: &Cluster, name: &str| {
        let group = format!("{name}.example.org");
        let definition = cluster.apply_all([crd(&group, "Relic")]).remove(0);
        cluster.create(object(&format!("{group}/v1"), "Relic", name, "old"));
        let (versions, conversion) = (
            [crd_version("v1", true), crd_version("v2", false)],
            conversion_calling(&service_for("default", "missing")),
        );
        cluster.patch(&definition.id(), json!({"spec": {"versions": versions, "conversion": conversion}}));
        wait_until("conversion fails", || {
            cluster.call("GET", &format!("/apis/{group}/v2/relics"), &Value::Null).is_err_and(|it| it.code != 404)
        });
    };
    frees(Case { fill: &fill, stuck_on: Some(("BlockedByWebhook", "conversion")) });
}

#[test]
fn a_pod_on_a_dead_node() {
    let fill = |cluster: &Cluster, name: &str| {
        cluster.create(object("v1", "Node", "", name));
        cluster.create(pod(name, "db").with(json!({"spec": {"nodeName": name, "terminationGracePeriodSeconds": 1}})));
    };
    frees(Case { fill: &fill, stuck_on: Some(("NodeDown", "--force")) });
}

#[test]
fn a_mix_is_explained_and_each_finalizer_is_asked_about_once() {
    let cluster = Cluster::start();
    cluster.apply_all([crd("example.com", "Widget")]);
    cluster.create_namespace("shop");
    let balancer = "service.kubernetes.io/load-balancer-cleanup";
    let held = [
        secret("shop", "a").holding(&[ABSENT]),
        secret("shop", "b").holding(&[ABSENT]),
        load_balancer("shop", "web").holding(&[balancer]),
    ];
    cluster.create_all(held);
    add_entry(&cluster, "shop", "herd.example.org/auth");
    add_dead_webhook(&cluster, "shop");
    delete_and_wait(&cluster, &["shop"]);

    let mut terminal = cluster.on_terminal("NO_COLOR=1 teardown remove namespace/shop --orphan");
    terminal.shows("Remove it?");
    terminal.types("maybe\n");
    terminal.process.wait().exits(3).says("nothing was changed");
    assert!(cluster.target_writes().is_empty());

    let mut terminal = cluster.on_terminal("NO_COLOR=1 teardown remove namespace/shop --orphan");
    for prompt in [
        &format!("Finalizer {ABSENT}"),
        "Finalizer herd.example.org/auth",
        &format!("Finalizer {balancer}"),
        "go ahead",
    ] {
        terminal.shows(prompt);
        terminal.types("yes\n");
    }
    terminal.shows("Waiting. The run goes on");
    terminal.shows("kubectl delete validatingwebhookconfigurations.admissionregistration.k8s.io/shop");
    cluster.delete("ValidatingWebhookConfiguration/shop");
    let screen = terminal.process.wait().exits(0).says("It holds Secret shop/a, Secret shop/b.");
    let screen =
        screen.says("may leak a load balancer").says("which has no API in this cluster").says("Succeeded").stdout;

    assert_eq!(screen.matches("Remove it?").count(), 3);
    assert!(screen.find("BlockedByWebhook") < screen.find("Finalizer "));
    let plain = console::strip_ansi_codes(&screen);
    let too_long = plain
        .split(['\r', '\n'])
        .find(|line| line.chars().count() > 80 && !line.contains("kubectl") && !line.contains("teardown"));
    assert_eq!(too_long, None);
    cluster.assert_gone(&["Namespace/shop"]);
}
