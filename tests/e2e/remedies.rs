//! Follows the printed remedy of every reason that has a command, and sees the teardown succeed.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::*;

/// Their remedies are words, or commands that only show or open something.
const WITHOUT_A_COMMAND: &str = "ControllerStillRunning ControllerRestarted StillStopping WriteFailed WaitingFor \
    InvalidRequest UnknownProfile InvalidProfile UnknownKind OwnInstall WrongCluster HelmRecordsElsewhere TooLarge PlanChanged \
    OwnedElsewhere ControllerRunsOn AdmissionPolicyMissing InternalError Forced Orphaned Recreated DeleteHook Kept \
    NothingFound AlreadyRan Retrying";

/// `helm_hooks.rs`, `node/hooks.rs` and `preparation.rs` follow theirs.
const WITH_THEIR_FEATURES: [&str; 3] = ["HookFailed", "HookUnusable", "Precondition"];

/// A reason, a word of the command to follow, and what brings it about and returns the request's spec.
type Case = (&'static str, &'static str, fn(&Scene) -> Value);

const ON_THE_COMMAND_LINE: &[Case] = &[
    ("ForeignFinalizer", "--force-finalizer", |scene| {
        scene.only(scene.widget("a").holding(&[OTHERS_FINALIZER]), "Delete").with(json!({"stuckAfter": "1s"}))
    }),
    ("ControllerGone", "Orphan", |scene| {
        scene.create(scene.held("a"));
        scene.delete(&scene.controller());
        scene.install_spec("Delete")
    }),
    ("ControllerNotReady", "scale", |scene| {
        scene.patch(&scene.controller(), json!({"spec": {"replicas": 0}}));
        wait_until("the Pod is gone", || scene.list(&format!("Pod/{}", scene.home)).is_empty());
        scene.only(scene.held("a"), "Delete")
    }),
    ("CleanupPending", "Retain", |scene| {
        let [claim, _] = scene.bind(&scene.home, "data", "Delete");
        scene.named(&claim, "Delete").with(json!({"stuckAfter": "1s"}))
    }),
    ("MissingReference", "--force-finalizer", |scene| {
        scene.describe(json!({"references": [{"path": "spec.token", "group": "", "kind": "Secret", "needed": true}]}));
        scene.only(scene.held("never").with(json!({"spec": {"token": "lost"}})), "Delete")
    }),
    ("KubernetesFinalizer", "delete", |scene| {
        let placed = json!({"spec": {"nodeName": "node", "terminationGracePeriodSeconds": 0}});
        scene.create(pod("default", "db").with(mounting("data")).with(placed));
        scene.only(claim("default", "data"), "Delete")
    }),
    ("NodeDown", "--force", |scene| {
        scene.only(
            pod("default", "lost").with(json!({"spec": {"nodeName": "lost", "terminationGracePeriodSeconds": 1}})),
            "Delete",
        )
    }),
    ("BlockedByWebhook", "delete", |scene| {
        let spec = scene.only(scene.widget("a"), "Delete");
        scene.create(webhook_calling(&service_for("default", "missing"), &scene.name, &scene.group));
        let trial = scene.path_of(&scene.widget("a")) + "?dryRun=All";
        wait_until("the webhook is in force", || scene.call("DELETE", &trial, &Value::Null).is_err());
        spec
    }),
    ("UnknownFinalizer", "own", |scene| {
        scene.create(scene.widget("a").holding(&[OTHERS_FINALIZER]));
        scene.install_spec("Orphan")
    }),
    ("InUse", "Leave", |scene| {
        scene.create(secret("default", "user").holding(&[&scene.finalizer]));
        scene.install_spec("Delete")
    }),
    ("SharedCRD", "Keep", |scene| {
        let rival = operator_install(&format!("{}-rival", scene.name), &[crd(&scene.group, "Widget")]);
        scene.install(rival.into_iter().filter(|part| part["kind"] != "CustomResourceDefinition"));
        scene.install_spec("Delete")
    }),
    ("SharedManager", "Suspend", |scene| {
        scene.manager(&[scene.widget("a"), scene.create(config_map("default", "unrelated"))]);
        scene.only(scene.widget("a"), "Orphan")
    }),
    ("PutBack", "label", |scene| {
        scene.only(
            scene.widget("a").with(json!({"metadata": {"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}}})),
            "Orphan",
        )
    }),
    ("NeededElsewhere", "delete", |scene| {
        let policy = |kind| object("admissionregistration.k8s.io/v1", kind, "", &scene.name);
        let rule =
            json!({"apiGroups": ["none.example"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]});
        scene.create(policy("ValidatingAdmissionPolicy").with(json!({"spec": {
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}],
        }})));
        let parameters = json!({"namespace": "default", "name": "limits", "parameterNotFoundAction": "Deny"});
        let spec = json!({"policyName": scene.name, "validationActions": ["Deny"], "paramRef": parameters});
        scene.create(policy("ValidatingAdmissionPolicyBinding").with(json!({"spec": spec})));
        scene.only(config_map("default", "limits"), "Delete")
    }),
    ("Suspended", "patch", |scene| {
        scene.describe(json!({"suspend": {"path": "spec.paused", "value": "true", "onDelete": "Hangs"}}));
        scene.only(scene.held("a").with(json!({"spec": {"paused": true}})), "Delete")
    }),
    ("BackendInUse", "delete", |scene| {
        let service =
            scene.create(service_for(&scene.home, "hook").with(json!({"metadata": {"labels": {"app": scene.name}}})));
        let kept = json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}});
        scene.create(webhook_calling(&service, &scene.name, "none.example").with(kept));
        scene.install_spec("Orphan")
    }),
    ("CascadeTooWide", "orphan", |scene| {
        let manager = scene.manager(&[namespace("tenant")]);
        scene.create(namespace("tenant").with(Tool::Flux.marks(&manager, &Value::Null)));
        scene.named(&manager, "Delete")
    }),
    ("CascadeTooWide", "remove", |scene| scene.only(namespace("named"), "Delete")),
    ("AlreadyTerminating", "crdPolicy", |scene| {
        scene.create(scene.held("never"));
        scene.delete(&crd(&scene.group, "Widget").id());
        scene.install_spec("Orphan").with(json!({"crdPolicy": "Keep"}))
    }),
    ("NamespaceNotEmpty", "Keep", |scene| {
        scene.create(claim(&scene.home, "data"));
        scene.install_spec("Orphan").with(json!({"namespacePolicy": "Delete"}))
    }),
    ("DependencyCycle", "orphan", |scene| {
        scene.describe(
            json!({"references": [{"path": "spec.peer", "group": scene.group, "kind": "Widget", "needed": true}]}),
        );
        scene.create_all(
            [("a", "b"), ("b", "a")].map(|(name, peer)| scene.held(name).with(json!({"spec": {"peer": peer}}))),
        );
        scene.install_spec("Delete")
    }),
    ("WouldDestroy", "delete", |scene| {
        scene.create(namespace("shop"));
        scene.create(load_balancer("shop", "web"));
        json!({"target": {"namespaces": {"names": ["shop"]}}, "deletionPolicy": "Orphan"})
    }),
    ("Unreadable", "conversion", |scene| {
        let definition = crd(&scene.group, "Widget").id();
        let store_as =
            |stored| json!({"spec": {"versions": (["v1", "v2"].map(|name| crd_version(name, name == stored)))}});
        scene.create(scene.widget("old"));
        scene.patch(&definition, store_as("v2"));
        let newer = scene.widget("new").with(json!({"apiVersion": format!("{}/v2", scene.group)}));
        wait_until("v2 is served", || scene.try_create(&newer).is_ok());
        scene.patch(
            &definition,
            json!({"spec": {"conversion": conversion_calling(&service_for("default", "missing"))}}),
        );
        wait_until("conversion fails", || {
            scene.call("GET", &scene.path_of(&scene.widget("new")), &Value::Null).is_err()
        });
        scene.install_spec("Orphan")
    }),
    ("CorruptHelmRecord", "delete", |scene| {
        let labels = json!({"owner": "helm", "name": "app", "version": "1", "status": "deployed"});
        let record =
            json!({"metadata": {"labels": labels}, "type": "helm.sh/release.v1", "stringData": {"release": "cut"}});
        scene.create(object("v1", "Secret", &scene.home, "sh.helm.release.v1.app.v1").with(record));
        scene.install_spec("Orphan").with(json!({"target": {"helmRelease": {"name": "app"}}}))
    }),
    ("StaleDiscovery", "delete", |scene| {
        scene.create(api_service_calling(&service_for("default", "missing"), "metrics.example.net"));
        scene.wait_for_stale_discovery("metrics.example.net");
        scene.install_spec("Orphan").with(json!({"namespacePolicy": "Delete"}))
    }),
];

type Walk = fn(&Scene);

/// Those that only the operator or a scan gives, or that take a step in mid-run.
const ELSEWHERE: &[(&str, Walk)] = &[
    ("NamespaceMissing", |scene| {
        scene.create(namespace("forced"));
        let stranded = scene.create(secret("forced", "a").holding(&[OTHERS_FINALIZER]));
        scene.delete(&stranded.id());
        scene.delete("Namespace/forced");
        wait_until("it is force-finalized", || {
            let released = scene.get("Namespace/forced").with(json!({"spec": {"finalizers": []}}));
            scene.call("PUT", "/api/v1/namespaces/forced/finalize", &released).is_ok()
        });
        scene.wait_gone("Namespace/forced");
        let scan = scene.cli(&["scan", "-o", "json"]).exits(0).json();
        scene.follow(with_reason(&scan, "/stuck", "NamespaceMissing").unwrap(), "create");
        wait_until("it can be released", || scene.try_patch(&stranded.id(), json!({}).holding(&[])).is_ok());
    }),
    ("NotPruned", |scene| {
        let manager = scene.manager(&[config_map("default", "applied")]);
        let applied = scene.create(config_map("default", "applied").with(Tool::Flux.marks(&manager, &Value::Null)));
        scene.patch(&manager.id(), json!({}).holding(&[FLUX_FINALIZER]));
        scene.create(request(&scene.name, &scene.named(&manager, "Delete").to_string()));
        wait_until("the manager is deleted", || scene.get(&manager.id()).is_terminating());
        scene.patch(&manager.id(), json!({}).holding(&[]));
        scene.follow(&scene.reported("/skippedCleanups", "NotPruned"), "delete");
        scene.assert_gone(&[&applied.id()]);
    }),
    ("Forbidden", |scene| {
        scene.create(object("v1", "ServiceAccount", &scene.home, "remover"));
        for (name, verbs) in [("read", json!(["list", "watch", "patch"])), ("remove", json!(["delete"]))] {
            let rules = json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]});
            scene.create(object("rbac.authorization.k8s.io/v1", "Role", &scene.home, name).with(rules));
            let account = format!("{}:remover", scene.home);
            scene.kubectl(&[
                "-n",
                &scene.home,
                "create",
                "rolebinding",
                name,
                "--role",
                name,
                "--serviceaccount",
                &account,
            ]);
        }
        let first = scene.create(scene.held("never").with(json!({"spec": {"widgetRef": {"name": "second"}}})));
        scene.create(scene.widget("second"));
        let target = json!({"resources": [{"group": scene.group, "namespace": scene.home}]});
        let spec = json!({"target": target, "deletionPolicy": "Delete", "serviceAccount": {"namespace": scene.home, "name": "remover"}});
        scene.create(request(&scene.name, &spec.to_string()));
        wait_until("it has begun", || {
            scene.call("GET", &scene.path_of(&first), &Value::Null).unwrap().is_terminating()
        });
        scene.delete(&format!("RoleBinding/{}/remove", scene.home));
        scene.call("PATCH", &scene.path_of(&first), &json!({}).holding(&[])).unwrap();
        scene.follow(&scene.reported("/stuck", "Forbidden"), "create");
        scene.succeeds();
    }),
    ("OverlappingRequest", |scene| {
        let spec = scene.only(scene.held("never"), "Delete");
        let earlier = scene.create(request("earlier", &spec.to_string()));
        wait_until("it has begun", || scene.get(&earlier.id())["status"]["record"].is_string());
        scene.create(request(&scene.name, &spec.with(json!({"deletionPolicy": "Orphan"})).to_string()));
        scene.follow(&scene.reported("/plan/blockers", "OverlappingRequest"), "delete");
        scene.succeeds();
    }),
    ("RecordUnusable", |scene| {
        let manifest = request(&scene.name, &scene.only(scene.held("never"), "Delete").to_string());
        scene.create(manifest.clone());
        let record =
            wait_for("it has begun", || scene.get(&manifest.id())["status"]["record"].as_str().map(String::from));
        scene.delete(&format!("Secret/{record}"));
        scene.patch(&manifest.id(), json!({"spec": {"deletionPolicy": "Orphan"}}));
        scene.follow(&scene.reported("/plan/blockers", "RecordUnusable"), "delete");
        scene.create(manifest.with(json!({"spec": {"deletionPolicy": "Orphan"}})));
        scene.succeeds();
    }),
    ("NotAdmitted", |scene| {
        scene.delete("ValidatingAdmissionPolicy/teardown.dev");
        scene.create(request(&scene.name, &scene.only(scene.widget("a"), "Orphan").to_string()));
        scene.reported("/plan/blockers", "AdmissionPolicyMissing");
        scene.install_api();
        scene.follow(&scene.reported("/plan/blockers", "NotAdmitted"), "annotate");
        scene.succeeds();
    }),
];

/// One case's own operator, on the cluster that all share. It cleans up any Widget but one named `never`.
struct Scene<'c> {
    cluster: &'c Cluster,
    name: String,
    home: String,
    group: String,
    finalizer: String,
}

impl std::ops::Deref for Scene<'_> {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster
    }
}

impl Scene<'_> {
    fn new(cluster: &Cluster, number: usize) -> Scene<'_> {
        let (name, group) = (format!("case{number}"), format!("api.case{number}.example"));
        Scene { cluster, home: format!("{name}-system"), finalizer: format!("{group}/cleanup"), name, group }
    }

    fn controller(&self) -> String {
        format!("Deployment/{}/{}-controller", self.home, self.name)
    }

    fn start_controller(&self) -> Running {
        let controller = StandIn::new(&self.controller(), &[&format!("Widget.{}", self.group)]);
        controller.honours(&self.finalizer).cleanup(|_, widget| widget.name() != "never").start(self)
    }

    fn widget(&self, name: &str) -> Value {
        object(&format!("{}/v1", self.group), "Widget", &self.home, name)
    }

    fn held(&self, name: &str) -> Value {
        self.widget(name).holding(&[&self.finalizer])
    }

    fn manager(&self, applied: &[Value]) -> Value {
        let manifest = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &self.home, &self.name);
        let manager = self.create(manifest.with(json!({"spec": {"prune": true}})));
        self.patch_status(&manager.id(), Tool::Flux.inventory(applied))
    }

    /// Adds a profile with this rule for its Widgets.
    fn describe(&self, rule: Value) {
        let kinds = [rule.with(json!({"match": {"group": self.group}}))];
        self.create(
            object("teardown.dev/v1alpha1", "TeardownProfile", "", &self.name).with(json!({"spec": {"kinds": kinds}})),
        );
    }

    fn install_spec(&self, policy: &str) -> Value {
        json!({"target": {"installNamespace": self.home, "selector": {"matchLabels": {"app": self.name}}}, "deletionPolicy": policy})
    }

    /// Makes an object, and returns the spec that names it.
    fn only(&self, object: Value, policy: &str) -> Value {
        self.named(&self.create(object), policy)
    }

    fn named(&self, object: &Value, policy: &str) -> Value {
        let namespace = if object.namespace().is_empty() { "*" } else { object.namespace() };
        let filter =
            json!({"group": object.group(), "kind": object["kind"], "namespace": namespace, "name": object.name()});
        json!({"target": {"resources": [filter]}, "deletionPolicy": policy})
    }

    /// Runs the commands of the first way that has this word. Returns whether they were a teardown of their own.
    #[track_caller]
    fn follow(&self, finding: &Value, word: &str) -> bool {
        let line_of = |way: &Value| way.items("/commands").iter().map(shell_line).collect::<Vec<_>>().join(" && ");
        let line = finding.items("/ways").iter().map(line_of).find(|line| line.contains(word));
        let line = line.unwrap_or_else(|| panic!("no command with {word} in {finding:#}"));
        let is_teardown = line.starts_with("teardown");
        self.run(self.shell(&if is_teardown { line + " --yes" } else { line })).exits(0);
        is_teardown
    }

    fn status(&self) -> Value {
        self.get(&format!("TeardownRequest/{}", self.name))["status"].take()
    }

    #[track_caller]
    fn reported(&self, list: &str, reason: &str) -> Value {
        wait_for(reason, || with_reason(&self.status(), list, reason).cloned())
    }

    #[track_caller]
    fn succeeds(&self) {
        wait_until("it succeeds", || self.status().is("Complete"));
    }

    fn play(&self, (reason, word, arrange): Case) {
        let file = self.request_file(&self.name, &arrange(self).to_string());
        let run = ["run", "-f", &file, "--yes", "-o", "json"];
        let mut first = self.spawn(self.command("teardown", &run));
        wait_until(reason, || {
            first.exit_status().is_some() || first.stderr().contains(reason) && first.stderr().contains("! Waiting")
        });
        first.signal(Signal::INT);
        let status = first.wait().exits(3).json();
        let finding = with_reason(&status, "/plan/blockers", reason).or(with_reason(&status, "/stuck", reason));
        if !self.follow(finding.unwrap_or_else(|| panic!("no {reason} in {status:#}")), word) {
            wait_until("the obstacle has gone", || {
                with_reason(&self.cli(&["plan", "-f", &file, "-o", "json"]).json(), "/blockers", reason).is_none()
            });
            self.cli(&run).exits(0);
        }
    }
}

fn with_reason<'v>(document: &'v Value, list: &str, reason: &str) -> Option<&'v Value> {
    document.items(list).iter().find(|finding| finding["reason"] == reason)
}

#[test]
fn every_remedy_that_has_a_command_ends_its_obstacle() {
    let page = std::fs::read_to_string(repository("docs/reasons.md")).unwrap();
    let documented: BTreeSet<_> = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let followed: Vec<_> =
        ON_THE_COMMAND_LINE.iter().map(|case| case.0).chain(ELSEWHERE.iter().map(|case| case.0)).collect();
    assert_eq!(
        documented,
        followed.iter().copied().chain(WITHOUT_A_COMMAND.split_whitespace()).chain(WITH_THEIR_FEATURES).collect()
    );

    let cluster = Cluster::start();
    let _operator = cluster.start_operator();
    let scenes: Vec<_> = (0..followed.len()).map(|it| Scene::new(&cluster, it)).collect();
    let installs = scenes.iter().flat_map(|scene| operator_install(&scene.name, &[crd(&scene.group, "Widget")]));
    cluster.install(installs.chain([crd("kustomize.toolkit.fluxcd.io", "Kustomization")]));
    let fails = |(number, scene): &(usize, &Scene)| {
        let _controller = scene.start_controller();
        let played = catch_unwind(AssertUnwindSafe(|| match ON_THE_COMMAND_LINE.get(*number) {
            Some(&case) => scene.play(case),
            None => ELSEWHERE[number - ON_THE_COMMAND_LINE.len()].1(scene),
        }));
        played.is_err()
    };
    let failed: Vec<_> = scenes.iter().enumerate().filter(fails).map(|(number, _)| followed[number]).collect();
    assert_eq!(failed, [""; 0]);
}
