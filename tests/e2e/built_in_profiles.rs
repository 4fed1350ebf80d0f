//! Every built-in profile, against an install made from what the profile itself says.

use std::fs;

use crate::support::*;

/// Something that fits a pattern.
fn instance(pattern: &str, home: &str) -> String {
    pattern.replace("$namespace", home).replace('*', "x")
}

fn labelled(object: Value, labels: &Value, home: &str) -> Value {
    object.with(json!({"metadata": {"labels": yaml(&instance(&labels.to_string(), home))}}))
}

/// An object that fits an item of `objects`, `alsoStop` or `keeps`, unless its kind is another operator's.
fn fitting(profile: &Value, pattern: &Value, fallback_name: &str, home: &str) -> Option<Value> {
    let name = instance(pattern["name"].as_str().unwrap_or(fallback_name), home);
    let (group, kind) = (pattern.text("/group"), pattern.text("/kind"));
    let namespace = pattern["namespace"].as_str().unwrap_or(home);
    let is_cluster_scoped = kind.starts_with("Cluster") || kind.ends_with("WebhookConfiguration");
    let plain = object(
        format!("{group}/v1").trim_start_matches('/'),
        kind,
        if is_cluster_scoped { "" } else { namespace },
        &name,
    );
    let object = match kind {
        "CustomResourceDefinition" => {
            let (plural, group) = name.split_once('.').unwrap_or((&name, "example.com"));
            let described = profile.items("/spec/kinds").iter().flat_map(|rule| rule.items("/match/kinds"));
            let singular = plural.trim_end_matches('s');
            crd(
                group,
                described
                    .map(|kind| kind.text(""))
                    .find(|kind| kind.eq_ignore_ascii_case(singular))
                    .unwrap_or(singular),
            )
        }
        "Deployment" => deployment(namespace, &name),
        "Service" => service_for(namespace, &name),
        "NetworkPolicy" => plain.with(json!({"spec": {"podSelector": {}}})),
        "RoleBinding" | "ClusterRoleBinding" => plain.with(json!({"roleRef": {"kind": "ClusterRole", "name": "none"}})),
        _ if group.is_empty() || group.ends_with(".k8s.io") => plain,
        _ => return None,
    };
    Some(labelled(object, &pattern["labels"], home))
}

fn all_fitting(profile: &Value, list: &str, home: &str) -> Vec<Value> {
    let patterns = profile.items(&format!("/spec/install/{list}")).iter().enumerate();
    patterns.filter_map(|(index, it)| fitting(profile, it, &format!("{}{index}s", list.to_lowercase()), home)).collect()
}

/// Returns the target, what must go and what must stay.
fn install_from(cluster: &Cluster, profile: &Value, home: &str) -> (Value, Vec<Value>, Vec<Value>) {
    let mut manifests = all_fitting(profile, "objects", home);
    for (index, labels) in profile.items("/spec/install/selectors").iter().enumerate() {
        let name = format!("{home}-{index}");
        let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &name);
        manifests.extend([deployment(home, &name), role].map(|object| labelled(object, labels, home)));
    }
    manifests.extend(profile.items("/spec/install/apiGroups").iter().map(|group| crd(group.text(""), "Sample")));
    let mut going = cluster.install(manifests);

    let finalizers = yaml(&instance(&json!(profile.items("/spec/finalizers")).to_string(), home));
    let last_crd = going.iter().rfind(|object| object["kind"] == "CustomResourceDefinition").expect("it names a CRD");
    let api_version = format!("{}/v1", last_crd.text("/spec/group"));
    let sample = object(&api_version, last_crd.text("/spec/names/kind"), "default", "sample");
    let sample = cluster.create(sample.with(json!({"metadata": {"finalizers": finalizers}})));
    let made = [secret("default", home).owned_by(&sample), config_map(home, "notes")];
    let staying = cluster
        .install([made.into(), all_fitting(profile, "keeps", home), all_fitting(profile, "alsoStop", home)].concat());
    going.push(sample);
    (json!({"profiles": [profile.name()]}), going, staying)
}

/// For a profile that only describes a kind whose objects own installs.
fn install_as_root(cluster: &Cluster, profile: &Value, home: &str) -> (Value, Vec<Value>, Vec<Value>) {
    let rule = profile.items("/spec/kinds").iter().find(|rule| rule["installs"] == true).expect("it finds no install");
    let (group, kind) = (rule.text("/match/group"), rule.text("/match/kinds/0"));
    let staying = cluster.apply_all([crd(group, kind)]);
    let root = cluster.create(object(&format!("{group}/v1"), kind, home, "root"));
    let mut going = cluster.install([deployment(home, "controller").owned_by(&root)]);
    going.push(root);
    cluster.restart_controller_manager();
    (json!({"roots": [{"group": group, "kind": kind, "name": "root"}]}), going, staying)
}

#[test]
fn each_states_its_costs_and_removes_its_install() {
    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let mut files: Vec<_> =
        fs::read_dir(repository("src/profiles/builtin")).unwrap().map(|f| f.unwrap().path()).collect();
    files.sort();

    for file in files {
        let profile = yaml(&fs::read_to_string(file).unwrap());
        let (name, home) = (profile.name(), format!("{}-home", profile.name()));
        // One that only describes a manager has no install to remove.
        if profile["spec"]["install"].is_null() && profile.items("/spec/kinds").iter().all(|it| it["installs"] != true)
        {
            continue;
        }
        eprintln!("--- {name}");
        let [version, on_delete, on_orphan] =
            ["/spec/checkedVersion", "/spec/onDelete", "/spec/onOrphan"].map(|field| profile.text(field));
        assert!(version.contains(|c: char| c.is_ascii_digit()) && on_delete.ends_with('.') && on_orphan.ends_with('.'));

        cluster.create(namespace(&home));
        let install = if profile["spec"]["install"].is_null() { install_as_root } else { install_from };
        let (target, going, staying) = install(&cluster, &profile, &home);
        let spec =
            |policy| format!("target: {}\ndeletionPolicy: {policy}", target.with(json!({"installNamespace": home})));
        let is_shown = |plan: &Value, cost| {
            plan.items("/warnings").contains(&json!(format!("{name}: {cost} (Checked against {version}.)")))
        };

        let deleting = cluster.write("deleting.json", request(name, &spec("Delete")).to_string());
        assert!(is_shown(&cluster.cli(&["plan", "-f", &deleting, "-o", "json"]).exits(0).json(), on_delete));
        let status = cluster.submit(name, &spec("Orphan")).succeeds();

        assert!(is_shown(&status["plan"], on_orphan), "{status}");
        for object in &going {
            let reply = cluster.call("GET", &cluster.path_of(object), &Value::Null);
            assert!(reply.is_err_and(|failure| failure.code == 404), "{} is still there", object.id());
        }
        cluster.assert_kept(&staying);
    }
}
