//! Every built-in profile, against an outline of its product in `tests/fixtures/installs`. An outline is
//! written from the product's manifests and source, never from the profile, so that it can disagree.
//!
//! | Key | Holds |
//! |---|---|
//! | `target` | The request's target. Without `roots` or `workloads`, it selects the profile. |
//! | `goes`, `stays` | The objects that `Orphan` with `crdPolicy: Delete` removes, and those that it leaves. |
//! | `cases` | Further plans, in order. Each `adds` and `removes` objects for good, and gives a `spec`. |
//! | `cases[].blocks`, `.edits` | For each precondition or edit, all the objects that it is for. |
//!
//! An object is one line, and may be the key of a map that holds more of its fields. The line is
//! `Kind namespace/name`, or `CRD Kind.group`, followed by any of these words:
//!
//! | Word | Means |
//! |---|---|
//! | `key=value` | A label. `~` stands for `app.kubernetes.io/`. |
//! | `+finalizer` | A finalizer. |
//! | `^Kind/name` | Its owner, from an earlier line. |
//! | `@account` | The ServiceAccount that a workload runs as. |

use std::{collections::BTreeSet, fs, sync::Mutex, thread};

use wildmatch::WildMatch;

use crate::support::*;

const ORPHAN: &str = "{deletionPolicy: Orphan, crdPolicy: Delete}";
const REMOVALS: [&str; 4] = ["Orphan", "Delete", "Prune", "Collect"];
/// Kubernetes makes these for workloads and Services.
const AUTOMATIC: [&str; 5] = ["ControllerRevision", "EndpointSlice", "Endpoints", "Pod", "ReplicaSet"];

struct Product {
    profile: Value,
    outline: Value,
    /// As the cluster has them, in the order of their lines.
    objects: Vec<Value>,
}

/// The built-in profiles, each with its outline or null.
fn products() -> Vec<Product> {
    let read = |path| fs::read_to_string(path).map_or(Value::Null, |text| yaml(&text));
    let files = fs::read_dir(repository("src/profiles/builtin")).unwrap().map(Result::unwrap);
    let product = |file: fs::DirEntry| Product {
        profile: read(file.path()),
        outline: read(repository("tests/fixtures/installs").join(file.file_name())),
        objects: Vec::new(),
    };
    files.map(product).collect()
}

/// The words of a line, and its further fields.
fn parse(line: &Value) -> (Vec<&str>, Value) {
    let with_fields = line.as_object().and_then(|map| map.iter().next());
    let (text, fields) = with_fields.map_or((line.text(""), json!({})), |(text, fields)| (text, fields.clone()));
    (text.split_whitespace().collect(), fields)
}

/// The least that the API server takes as an object of a built-in kind.
fn built_in(kind: &str, namespace: &str, name: &str, account: Option<&str>) -> Option<Value> {
    let mut workload = deployment(namespace, name)["spec"].take();
    workload["template"]["spec"]["serviceAccountName"] = json!(account);
    let (api_version, fields) = match kind {
        "Service" => return Some(service_for(namespace, name)),
        "ConfigMap" | "Namespace" | "Node" | "PersistentVolume" | "ResourceQuota" | "Secret" | "ServiceAccount" => {
            ("v1", json!({}))
        }
        "Pod" => ("v1", json!({"spec": workload["template"]["spec"]})),
        "DaemonSet" | "Deployment" | "StatefulSet" => ("apps/v1", json!({"spec": workload})),
        "Job" => {
            let template = workload["template"].with(json!({"spec": {"restartPolicy": "Never"}}));
            // Or the Job controller would write its status too.
            ("batch/v1", json!({"spec": {"template": template, "managedBy": "example.com/nobody"}}))
        }
        "ClusterRole" | "Role" => ("rbac.authorization.k8s.io/v1", json!({})),
        "ClusterRoleBinding" | "RoleBinding" => {
            ("rbac.authorization.k8s.io/v1", json!({"roleRef": {"kind": "ClusterRole", "name": "none"}}))
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            ("admissionregistration.k8s.io/v1", json!({}))
        }
        "Lease" => ("coordination.k8s.io/v1", json!({})),
        "NetworkPolicy" => ("networking.k8s.io/v1", json!({"spec": {"podSelector": {}}})),
        "PodDisruptionBudget" => ("policy/v1", json!({"spec": {}})),
        "CSIDriver" | "StorageClass" => ("storage.k8s.io/v1", json!({})),
        _ => return None,
    };
    Some(object(api_version, kind, namespace, name).with(fields))
}

impl Product {
    fn lines(&self) -> impl Iterator<Item = &Value> {
        let added = self.outline.items("/cases").iter().flat_map(|case| case.items("/adds"));
        self.outline.items("/goes").iter().chain(self.outline.items("/stays")).chain(added)
    }

    /// A line's kind is the outline's own if that has a CRD for it, and else a built-in one.
    fn object(&self, line: &Value) -> Value {
        let (words, fields) = parse(line);
        let marked = |mark| words[2..].iter().filter_map(move |word| word.strip_prefix(mark));
        let (kind, (namespace, name)) = (words[0], words[1].split_once('/').unwrap_or(("", words[1])));
        let all = || self.lines().map(|line| parse(line).0);
        let group = all().filter(|it| it[0] == "CRD").find_map(|it| it[1].strip_prefix(kind)?.strip_prefix('.'));
        let mut made = match group {
            _ if kind == "CRD" => {
                let (kind, group) = name.split_once('.').unwrap();
                let is_cluster_wide = all().any(|it| it[0] == kind && !it[1].contains('/'));
                crd(group, kind).with(json!({
                    "metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved"}},
                    "spec": {"scope": if is_cluster_wide { "Cluster" } else { "Namespaced" }},
                }))
            }
            Some(group) => object(&format!("{group}/v1"), kind, namespace, name),
            None => built_in(kind, namespace, name, marked('@').next()).unwrap_or_else(|| panic!("no CRD for {line}")),
        };
        for (key, value) in words[2..].iter().filter_map(|word| word.split_once('=')) {
            made["metadata"]["labels"][key.replace('~', "app.kubernetes.io/")] = json!(value);
        }
        // A CRD is first made before its owner.
        for owner in marked('^').filter(|_| !self.objects.is_empty()) {
            let found = self.objects.iter().find(|it| format!("{}/{}", it.text("/kind"), it.name()) == owner);
            made = made.owned_by(found.unwrap_or_else(|| panic!("no owner for {line}")));
            made["metadata"]["ownerReferences"][0]["controller"] = json!(true);
        }
        made.holding(&marked('+').collect::<Vec<_>>()).with(fields)
    }

    fn add(&mut self, cluster: &Cluster, lines: &[Value]) {
        for line in lines {
            let object = self.object(line);
            let home = object.namespace();
            if !home.is_empty() && !cluster.exists(&format!("Namespace/{home}")) {
                cluster.apply_all([namespace(home)]);
            }
            if object["kind"] == "Pod" {
                wait_until("a Pod has its account", || cluster.exists(&format!("ServiceAccount/{home}/default")));
            }
            let applied = cluster.try_apply(&object).unwrap_or_else(|it| panic!("{line}: {}", it.message));
            if let Some(status) = object.get("status") {
                cluster.call("PATCH", &(cluster.path_of(&applied) + "/status"), &json!({"status": status})).unwrap();
            }
            self.objects.push(applied);
        }
    }

    fn remove(&self, cluster: &Cluster, id: &str) {
        let path = cluster.path_of(self.objects.iter().find(|it| it.id() == id).expect(id));
        // The garbage collector may be first.
        drop(cluster.call("PATCH", &path, &json!({"metadata": {"finalizers": null}})));
        drop(cluster.call("DELETE", &path, &Value::Null));
    }

    fn request(&self, spec: &Value) -> Value {
        let mut target = self.outline["target"].clone();
        if target["roots"].is_null() && target["workloads"].is_null() {
            target["profiles"] = json!([self.profile.name()]);
        }
        request(self.profile.name(), &spec.with(json!({"target": target})).to_string())
    }

    fn plan(&self, cluster: &Cluster, spec: &Value) -> Value {
        let file = cluster.write(&format!("{}.json", self.profile.name()), self.request(spec).to_string());
        let output = cluster.cli(&["plan", "-f", &file, "-o", "json"]);
        assert!(matches!(output.code, Some(0 | 3)), "{output:#?}");
        output.json()
    }

    fn edits(&self) -> impl Iterator<Item = &Value> {
        self.profile.items("/spec/kinds").iter().flat_map(|rule| rule.items("/edits"))
    }

    fn has_install(&self) -> bool {
        let has_roots = self.profile.items("/spec/kinds").iter().any(|rule| rule["installs"] == true);
        has_roots || !self.profile["spec"]["install"].is_null()
    }

    /// A fault, unless the plan says what the policy costs.
    fn unstated(&self, plan: &Value, policy: &str) -> Option<String> {
        let (cost, version) =
            (self.profile.text(&format!("/spec/on{policy}")), self.profile.text("/spec/checkedVersion"));
        let warning = json!(format!("{}: {cost} (Checked against {version}.)", self.profile.name()));
        (!cost.is_empty() && !plan.items("/warnings").contains(&warning)).then(|| format!("no warning {warning}"))
    }

    /// Where the plans differ from the outline.
    fn faults(&mut self, cluster: &Cluster) -> Vec<String> {
        let plan = self.plan(cluster, &yaml(ORPHAN));
        let is_listed = |entry: &Value| self.objects.iter().any(|it| it.uid() == entry.text("/uid"));
        let is_removed = |it: &Value| {
            REMOVALS.contains(&it.text("/action")) && (is_listed(it) || !AUTOMATIC.contains(&it.text("/kind")))
        };
        let goes = &self.objects[..self.outline.items("/goes").len()];
        let wanted = goes.iter().map(Object::id).collect();
        let mut faults = differences("removal", &wanted, &ids(&plan, "/objects", is_removed));
        // A CRD goes with its owner, and would take all that its objects own before that is detached.
        let crd_owners = goes.iter().filter(|it| it["kind"] == "CustomResourceDefinition").flat_map(Object::owners);
        let early = ids(&plan, "/objects", |it| {
            is_removed(it)
                && it["phase"] == "SuspendingSources"
                && crd_owners.clone().any(|owner| owner["uid"] == it["uid"])
        });
        faults.extend(early.iter().map(|id| format!("{id} owns a CRD, and goes too early")));
        faults.extend(plan.items("/blockers").iter().map(|it| format!("blocked by {it}")));
        faults.extend(self.unstated(&plan, "Orphan"));

        for (place, case) in self.outline.items("/cases").to_vec().iter().enumerate() {
            case.items("/removes").iter().for_each(|id| self.remove(cluster, id.text("")));
            self.add(cluster, case.items("/adds"));
            let plan = self.plan(cluster, &case["spec"]);
            let mut compare = |key, rule: &Value, found| {
                let name = rule.text("/name");
                let wanted = case[key].items(&format!("/{name}")).iter().map(|id| id.text("").into()).collect();
                faults.extend(differences(&format!("case {place}, {name}"), &wanted, &found));
            };
            for rule in self.profile.items("/spec/preconditions") {
                let is_its =
                    |it: &Value| it["reason"] == "Precondition" && it.text("/message").contains(rule.text("/message"));
                compare("blocks", rule, ids(&plan, "/blockers", is_its));
            }
            for edit in self.edits() {
                let is_its = |it: &Value| it["action"] == "Edit" && it.text("/why").contains(&edit["set"].to_string());
                compare("edits", edit, ids(&plan, "/objects", is_its));
            }
            faults.extend(self.unstated(&plan, case.text("/spec/deletionPolicy")));
            let others = plan.items("/blockers").iter().filter(|it| it.text("/reason").starts_with("Invalid"));
            faults.extend(others.map(|it| format!("case {place} is blocked: {it}")));
        }
        faults.iter().map(|fault| format!("{}: {fault}", self.profile.name())).collect()
    }
}

/// A blocker on no object counts as `request`.
fn ids(plan: &Value, list: &str, is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<String> {
    let id = |it: &Value| if ["", "TeardownRequest"].contains(&it.text("/kind")) { "request".into() } else { it.id() };
    plan.items(list).iter().filter(|it| is_wanted(it)).map(id).collect()
}

fn differences(what: &str, wanted: &BTreeSet<String>, found: &BTreeSet<String>) -> Vec<String> {
    let missed = wanted.difference(found).map(|id| format!("{what} misses {id}"));
    missed.chain(found.difference(wanted).map(|id| format!("{what} should not have {id}"))).collect()
}

#[test]
fn each_install_precondition_and_edit_has_an_outline() {
    for product in products() {
        let name = product.profile.name();
        if product.has_install() {
            assert!(["/goes", "/stays"].iter().all(|list| !product.outline.items(list).is_empty()), "{name} has none");
            let text = |field| product.profile.text(field);
            assert!(text("/spec/checkedVersion").contains(|c: char| c.is_ascii_digit()), "{name}");
            assert!(text("/spec/onDelete").ends_with('.') && text("/spec/onOrphan").ends_with('.'), "{name}");
        }
        let preconditions = product.profile.items("/spec/preconditions").iter().map(|it| ("blocks", it));
        for (key, rule) in preconditions.chain(product.edits().map(|it| ("edits", it))) {
            let pointer = format!("/{key}/{}", rule.text("/name"));
            let is_tried = product.outline.items("/cases").iter().any(|case| !case.items(&pointer).is_empty());
            assert!(is_tried, "no case of {name} has {pointer}");
        }
    }
}

/// A plan would only wait for one that is missing. A root's are its package manager's, which runs on.
#[test]
fn each_lists_the_finalizers_of_its_outline() {
    for product in products().iter().filter(|it| it.outline["target"]["roots"].is_null()) {
        let words = product.lines().flat_map(|line| parse(line).0);
        for finalizer in words.filter_map(|word| word.strip_prefix('+')) {
            let mut patterns = product.profile.items("/spec/finalizers").iter();
            let is_listed = patterns.any(|pattern| WildMatch::new(pattern.text("")).matches(finalizer));
            assert!(is_listed, "{} lacks {finalizer}", product.profile.name());
        }
    }
}

/// All are installed at once, so each must also leave the others alone.
#[test]
fn each_plans_what_its_outline_expects() {
    let cluster = Cluster::start_with(Options { audit: false, ..Options::default() });
    let mut products = products();
    products.retain(|product| !product.outline.is_null());

    let is_crd = |line: &Value| parse(line).0[0] == "CRD";
    let crds = products.iter().flat_map(|it| it.lines().filter(|line| is_crd(line)).map(|line| it.object(line)));
    cluster.apply_all(crds.collect::<Vec<_>>());
    for product in &mut products {
        let lines = [product.outline.items("/goes"), product.outline.items("/stays")].concat();
        product.add(&cluster, &lines);
    }

    let queue = Mutex::new(products.iter_mut());
    let next = || queue.lock().unwrap().next();
    let work = || std::iter::from_fn(next).flat_map(|product| product.faults(&cluster)).collect::<Vec<_>>();
    let faults = thread::scope(|scope| [(); 3].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()).concat());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
