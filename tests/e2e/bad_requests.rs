//! A request that cannot run says what to write instead, and touches nothing.

use crate::support::*;

#[test]
fn the_api_server_refuses_a_faulty_request_and_says_what_to_write() {
    let cluster = Cluster::start();
    cluster.install_api();
    let refusal = |spec: &str| cluster.try_apply(&request("widgets", spec)).expect_err(spec).message;
    let assert_advice = |spec: &str, advice: &str| assert!(refusal(spec).contains(advice), "{}", refusal(spec));

    assert_advice("target: {selector: {}}\ndeletionPolicy: Orphan", "write matchLabels with at least one label");
    assert_advice("target: {installNamespace: a}\ndeletionPolicy: Orphan", "write profiles, helmRelease, selector");
    assert_advice(WIDGETS, "write Orphan to keep what the operator made, or Delete");
    assert!(cluster.list("TeardownRequest").is_empty());

    let stored = cluster.create(request("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")));
    assert_advice(&format!("{FLUX}\ndeletionPolicy: Orphan"), "delete this request and make a new one");
    assert_eq!(cluster.get(&stored.id())["spec"], stored["spec"]);
}

#[test]
fn an_unknown_profile_blocks_the_whole_target_and_the_nearest_is_suggested() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    cluster.install_widgets();

    let teardown =
        cluster.submit("typo", "target: {profiles: [fluxx], apiGroups: [example.com]}\ndeletionPolicy: Orphan");
    let blocker = teardown.is_blocked("UnknownProfile");

    let advice = format!("{} {}", blocker["message"], blocker["remedy"]);
    assert!(advice.contains("fluxx") && advice.replace("fluxx", "").contains("flux"), "{advice}");
    stays("nothing is written", || teardown.writes().is_empty());
}

#[test]
fn a_target_that_matches_nothing_is_skipped_for_good_unless_that_is_allowed() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let spec = format!("{WIDGETS}\ndeletionPolicy: Orphan");

    cluster.submit("allowed", &format!("{spec}\nallowEmpty: true")).succeeds();
    let teardown = cluster.submit("empty", &spec);
    let status = teardown.reaches("Skipped");

    assert_eq!(status.condition("Complete")["reason"], "NothingFound");
    assert!(status.is("Stalled") && !status.is("Complete"), "{status}");

    cluster.install_widgets();
    cluster.patch(&teardown.id, json!({"spec": {"stuckAfter": "1m"}}));
    stays("it does not lie in wait", || teardown.status()["phase"] == "Skipped" && teardown.writes().is_empty());
}

#[test]
fn an_unreadable_request_does_not_hold_up_the_others() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.install_widgets();
    let policies = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/deletionPolicy/enum/-";
    let as_a_later_release_might = json!([{"op": "add", "path": policies, "value": "Archive"}]).to_string();
    cluster.kubectl(&["patch", "crd", "teardownrequests.teardown.dev", "--type=json", "-p", &as_a_later_release_might]);
    let unreadable = request("a-later-kind", &format!("{WIDGETS}\ndeletionPolicy: Archive"));
    wait_until("it is accepted", || cluster.try_create(&unreadable).is_ok());
    let mut operator = cluster.operator();
    operator.restart();

    cluster.submit("widgets", &format!("{WIDGETS}\ndeletionPolicy: Orphan")).succeeds();

    cluster.assert_gone(&[WIDGET_CRD]);
    let stalled =
        wait_for("it says why it cannot run", || Some(cluster.get(&unreadable.id())).filter(|it| it.is("Stalled")));
    assert!(stalled.condition("Stalled").text("/message").contains("Archive"), "{stalled}");
}

#[test]
fn the_admission_policy_lets_the_operator_write_records_and_nobody_lesser() {
    let cluster = Cluster::start();
    cluster.install_api();
    cluster.kubectl(&["create", "serviceaccount", "lesser"]);
    cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "lesser",
        "--clusterrole=edit",
        "--serviceaccount=default:lesser",
    ]);
    let lesser = Api::connect(&cluster.kubeconfig_of_account("default", "lesser"));
    let record =
        secret(OPERATOR_NAMESPACE, "record").with(json!({"metadata": {"labels": {"teardown.dev/request-uid": "1"}}}));
    let dry_create = |api: &Api| api.call("POST", "/api/v1/namespaces/teardown-system/secrets?dryRun=All", &record);

    wait_until("it is refused", || dry_create(&lesser).is_err_and(|it| it.message.contains("a teardown's record")));

    dry_create(&Api::connect(&cluster.kubeconfig("operator"))).unwrap();
}
