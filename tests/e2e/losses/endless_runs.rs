//! A teardown ends, or says what keeps it from ending.

use super::*;

/// Makes Widgets steadily from outside the cluster. It logs `made ID`, and `refused` once the CRD is sealed.
fn start_producer(cluster: &Cluster) -> Running {
    let mut count = 0;
    let producer = StandIn::new(WIDGET_CONTROLLER, &["Widget"]).unseen().each_pass(move |api| {
        count += 1;
        match api.try_create(&widget("default", &format!("w{count}"))) {
            Ok(made) => api.note(format!("made {}", made.id())),
            Err(Failure { code: 422, .. }) => api.note("refused"),
            Err(_) => {}
        }
        std::thread::sleep(Duration::from_millis(20));
    });
    let producer = producer.start(cluster);
    wait_until("it is under way", || producer.log().len() > 3);
    producer
}

/// Keeps a teardown from getting past the seal.
fn refuse_to_delete_the_crd(call: &Passing) -> Option<Fault> {
    call.is(DELETING_THE_CRD.0, DELETING_THE_CRD.1).then_some(Fault::Refuse(422))
}

#[track_caller]
fn assert_unsealed(cluster: &Cluster, before: &Value) {
    assert_eq!(cluster.get(WIDGET_CRD)["spec"], before["spec"]);
    wait_until("Widgets can be made again", || cluster.try_create(&plain_widget("afterwards")).is_ok());
}

#[test]
fn a_steady_producer_is_shut_out_and_all_that_it_made_is_restored() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let producer = start_producer(&cluster);
    let teardown = widgets(&cluster, "Orphan", "");

    run_to_the_end(&cluster, &teardown);
    let log = producer.log();
    drop(producer);
    cluster.assert_gone(&[WIDGET_CRD]);
    restore(&cluster, &teardown).exits(0);

    let back: Vec<_> = cluster.list("Widget").iter().map(|it| format!("made {}", it.id())).collect();
    let lost: Vec<_> = log.iter().filter(|line| line.starts_with("made") && !back.contains(line)).collect();
    assert!(lost.is_empty(), "not restored: {lost:?}");
}

#[test]
fn restore_takes_the_seal_off_a_crd_that_is_still_there() {
    let cluster = Cluster::start();
    cluster.install_widgets();
    let (before, producer) = (cluster.get(WIDGET_CRD), start_producer(&cluster));
    let (teardown, proxy) = (widgets(&cluster, "Orphan", ""), cluster.proxy("cli"));
    proxy.inject(refuse_to_delete_the_crd);
    let mut run = cluster.spawn(proxy.route(command(&teardown)));
    wait_during(&mut run, "it is sealed and empty", || producer.did("refused") && cluster.list("Widget").is_empty());
    run.kill();
    drop(producer);
    teardown.check(&Value::Null);

    restore(&cluster, &teardown).exits(0);

    assert_unsealed(&cluster, &before);
}

#[test]
fn a_crd_that_is_kept_after_all_loses_its_seal() {
    let cluster = Cluster::start();
    let operator = cluster.supervise(Shell::Operator);
    operator.proxy.inject(refuse_to_delete_the_crd);
    cluster.install_widgets();
    let (before, producer) = (cluster.get(WIDGET_CRD), start_producer(&cluster));
    let teardown = widgets(&cluster, "Orphan", "");
    teardown.submit();
    wait_until("it is sealed", || producer.did("refused"));
    drop(producer);

    teardown.edit(json!({"crdPolicy": "Keep"}));
    teardown.succeeds();

    assert_unsealed(&cluster, &before);
}

#[test]
fn a_parent_in_foreground_deletion_whose_children_are_remade_is_stuck_with_a_remedy_that_ends_it() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();
    let parent = cluster.create(plain_widget("parent"));
    cluster.restart_controller_manager();
    let mut child = holding(config_map("default", ""), &["parts.example.org/drain"]).owned_by(&parent);
    child["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = true.into();
    child["metadata"]["generateName"] = "part-".into();
    cluster.create(child.clone());
    let parent_id = parent.id();
    // It makes the next child before it releases the last, so the parent always has one.
    let _controller = StandIn::new(WIDGET_CONTROLLER, &["ConfigMap"])
        .unseen()
        .honours("parts.example.org/drain")
        .cleanup_takes(Duration::from_millis(500))
        .cleanup(move |api, _| !api.exists(&parent_id) || api.try_create(&child).is_ok())
        .start(&cluster);
    cluster.kubectl(&["delete", "widget", "parent", "--cascade=foreground", "--wait=false"]);
    let deleted = cluster.get(&parent.id()).text("/metadata/deletionTimestamp").to_owned();
    let is_remade =
        |child: &Value| !child.owners().is_empty() && child.text("/metadata/creationTimestamp") > deleted.as_str();
    wait_until("a child is remade", || cluster.list("ConfigMap/default").iter().any(is_remade));
    let teardown = widgets(&cluster, "Delete", "stuckAfter: 2s");
    teardown.allow("ConfigMap/default/part-*");

    teardown.submit();
    let stuck = teardown.is_stuck_on(&parent.id(), "KubernetesFinalizer");

    teardown.paste(&stuck, "--cascade=background");
    teardown.succeeds();
}

#[test]
fn a_failed_write_that_the_user_has_made_by_hand_no_longer_stalls_the_request() {
    let cluster = Cluster::start();
    let operator = cluster.supervise(Shell::Operator);
    operator.proxy.inject(|call| call.is("DELETE", "/widgets/protected").then_some(Fault::Refuse(422)));
    cluster.install_widgets();
    let protected = cluster.create(widget("default", "protected")).id();
    let _kubelet = Kubelet::start(&cluster, "widget-system", Duration::ZERO);
    let may_finish = Switch::default();
    let switch = may_finish.clone();
    let _controller = StandIn::widgets().cleanup(move |_, _| switch.is_on()).start(&cluster);
    let teardown = widgets(&cluster, "Delete", "");
    teardown.submit();
    teardown.is_stuck_on(&protected, "WriteFailed");

    cluster.delete(&protected);

    teardown.wait_status("it only waits for the cleanup", |status| status.is("Reconciling"));
    stays("nothing is stuck", || !teardown.status().is("Stalled"));
    may_finish.set(true);
    teardown.succeeds();
}
