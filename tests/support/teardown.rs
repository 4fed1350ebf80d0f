//! One request, from its plan to the check of what it did.

use std::{
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use super::{
    Call, Cluster, Object, Output, Snapshot,
    checker::{Evidence, Intent},
    wait_for, yaml,
};

/// The checker runs when the request is seen to succeed, or else when this is dropped. It allows
/// the product what `teardown plan` showed beforehand, and allows tests and stand-ins anything.
/// One that succeeded is also restored in the end: see [`Cluster::restore_finished`].
pub struct Teardown<'a> {
    /// `TeardownRequest/NAME`.
    pub id: String,
    /// The path of a file that holds the request.
    pub file: String,
    cluster: &'a Cluster,
    before: Snapshot,
    first_call: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    first_intent: Option<Arc<Intent>>,
    intent: Arc<Intent>,
    allowed: Vec<String>,
    checked: bool,
    has_finished: bool,
}

/// A TeardownRequest with a spec written in YAML.
pub fn request(name: &str, spec: &str) -> Value {
    json!({"apiVersion": "teardown.dev/v1alpha1", "kind": "TeardownRequest", "metadata": {"name": name}, "spec": yaml(spec)})
}

impl Cluster {
    /// Plans a request, whose spec is written in YAML, and applies it for the operator.
    #[track_caller]
    pub fn submit(&self, name: &str, spec: &str) -> Teardown<'_> {
        let teardown = self.prepare(request(name, spec));
        teardown.submit();
        teardown
    }

    /// Takes the snapshot and the plan that the checker needs, and starts nothing.
    #[track_caller]
    pub fn prepare(&self, request: Value) -> Teardown<'_> {
        let teardown = Teardown {
            id: request.id(),
            file: self.dir().join(format!("request-{}.json", request.name())).display().to_string(),
            cluster: self,
            first_call: self.audit_end(),
            before: self.snapshot(),
            state: Mutex::default(),
        };
        teardown.plan_for(request);
        teardown
    }
}

impl Teardown<'_> {
    #[track_caller]
    pub fn submit(&self) {
        self.cluster.apply_all([self.intent().request.clone()]);
    }

    /// `teardown run -f FILE --yes -o json FLAGS`, to adjust or spawn. Give its status to [`Self::check`].
    pub fn run_command(&self, flags: &[&str]) -> Command {
        self.cluster.command("teardown", &[&["run", "-f", &self.file, "--yes", "-o", "json"], flags].concat())
    }

    /// Runs that command to its end, and then the checker. The output's JSON is the final status.
    #[track_caller]
    pub fn run(&self, flags: &[&str]) -> Output {
        let output = self.cluster.run(self.run_command(flags));
        self.check(&serde_json::from_str(&output.stdout).unwrap_or_default());
        output
    }

    /// What `teardown plan -o json` last printed; null if it refused the request.
    pub fn plan(&self) -> Value {
        self.intent().plan.clone()
    }

    /// The plan's actions on one object.
    pub fn actions(&self, id: &str) -> Vec<String> {
        let entries = self.intent().plan.items("/objects").to_vec();
        entries.iter().filter(|entry| entry.id() == id).map(|entry| entry.text("/action").into()).collect()
    }

    /// Plans again, for the checker. Call it when the plan will differ, such as before lifting a blocker's
    /// last cause.
    #[track_caller]
    pub fn replan(&self) {
        self.plan_for(self.intent().request.clone());
    }

    /// Merges into the spec: plans again, then changes the request in the cluster, if it is there.
    #[track_caller]
    pub fn edit(&self, spec: Value) {
        let patch = json!({"spec": spec});
        self.plan_for(self.intent().request.with(patch.clone()));
        if !self.find().is_null() {
            self.cluster.patch(&self.id, patch);
        }
    }

    /// Runs in a shell the commands of the first of a finding's `ways` in which they hold this text.
    /// Returns what they printed.
    #[track_caller]
    pub fn paste(&self, finding: &Value, text: &str) -> String {
        let mut ways = finding.items("/ways").iter().map(|way| way.items("/commands").iter().map(shell_line).collect());
        let lines: Option<Vec<String>> = ways.find(|lines: &Vec<String>| lines.iter().any(|line| line.contains(text)));
        let lines = lines.unwrap_or_else(|| panic!("no command with {text} in {finding}"));
        let shell = |script: &str| self.cluster.run(self.cluster.command("sh", &["-c", script])).exits(0);
        for line in lines.iter().filter(|line| line.starts_with("kubectl patch tdr")) {
            let edited = shell(&format!("{line} --dry-run=server -o json")).json();
            let mut request = self.intent().request.clone();
            request["spec"] = edited["spec"].clone();
            self.plan_for(request);
        }
        shell(&lines.join(" && ")).stdout
    }

    /// Waits until it is `Stalled` with this object stuck for this reason, and returns that entry.
    #[track_caller]
    pub fn is_stuck_on(&self, id: &str, reason: &str) -> Value {
        let is_it = |entry: &&Value| entry.id() == id && entry["reason"] == reason;
        let finding = |status: &Value| status.items("/stuck").iter().find(is_it).cloned();
        let what = format!("{id} is {reason}");
        finding(&self.wait_status(&what, |status| status.is("Stalled") && finding(status).is_some())).unwrap()
    }

    /// Tells the checker that the plan does not settle the fate of some objects, such as ones that
    /// join later. The id may hold `*`. New objects of a CRD that the plan deletes need no mention.
    pub fn allow(&self, id: &str) {
        self.state.lock().unwrap().allowed.push(id.into());
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.cluster.get(&self.id)["status"].take()
    }

    /// Waits for a status of the current spec that passes the test, and returns it.
    #[track_caller]
    pub fn wait_status(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let status = wait_for(&format!("{}: {what}", self.id), || {
            let mut request = self.cluster.get(&self.id);
            let status = request["status"].take();
            let is_current = status["observedGeneration"] == request["metadata"]["generation"];
            (is_current && holds(&status) || ["Succeeded", "Skipped"].contains(&status.text("/phase")))
                .then_some(status)
        });
        assert!(holds(&status), "{} ended as {} while we waited for: {what}", self.id, status["phase"]);
        status
    }

    #[track_caller]
    pub fn reaches(&self, phase: &str) -> Value {
        self.wait_status(phase, |status| status["phase"] == phase)
    }

    /// Waits for `Succeeded`, runs the checker, and returns the status.
    #[track_caller]
    pub fn succeeds(&self) -> Value {
        let status = self.reaches("Succeeded");
        self.check(&status);
        status
    }

    /// Waits until it is `Stalled` with a stuck object for this reason, and returns that entry.
    #[track_caller]
    pub fn is_stuck(&self, reason: &str) -> Value {
        self.stalls("/stuck", reason)
    }

    /// Waits until it is `Stalled` with a blocker for this reason, and returns that entry.
    #[track_caller]
    pub fn is_blocked(&self, reason: &str) -> Value {
        self.stalls("/plan/blockers", reason)
    }

    #[track_caller]
    fn stalls(&self, list: &str, reason: &str) -> Value {
        let finding = |status: &Value| status.items(list).iter().find(|entry| entry["reason"] == reason).cloned();
        let status = self.wait_status(reason, |status| status.is("Stalled") && finding(status).is_some());
        finding(&status).unwrap()
    }

    /// What the product has tried to write since this was prepared, its own bookkeeping aside.
    pub fn writes(&self) -> Vec<Call> {
        self.cluster.audit_from(self.first_call).into_iter().filter(Call::is_target_write).collect()
    }

    /// Asserts that the first successful writes with these summaries came in this order.
    #[track_caller]
    pub fn assert_wrote_in_order(&self, summaries: &[&str]) {
        let writes: Vec<_> = self.writes().iter().filter(|call| call.succeeded()).map(Call::summary).collect();
        let places: Vec<_> = summaries.iter().map(|summary| writes.iter().position(|it| it == summary)).collect();
        assert!(places[0].is_some() && places.is_sorted(), "expected {summaries:?} in {writes:#?}");
    }

    /// Why the plan keeps an object.
    #[track_caller]
    pub fn why_kept(&self, id: &str) -> String {
        let status = self.status();
        let entry = status.items("/plan/kept").iter().find(|entry| entry.id() == id);
        entry.unwrap_or_else(|| panic!("{id} is not listed as kept")).text("/message").into()
    }

    /// Runs the checker now, given the request's last status or null, and not again on drop.
    #[track_caller]
    pub fn check(&self, status: &Value) {
        let violations = self.violations(status);
        let shown = &violations[..violations.len().min(30)];
        assert!(violations.is_empty(), "the checker found {}:\n{}", violations.len(), shown.join("\n"));
    }

    /// The same, but returns what the checker found.
    pub fn violations(&self, status: &Value) -> Vec<String> {
        let mut state = self.state.lock().unwrap();
        state.checked = true;
        let intents = self.cluster.intents.lock().unwrap().clone();
        let (mut calls, last_call) = self.cluster.audit_and_end(self.first_call);
        let after = self.cluster.snapshot_since(&self.before, &calls);
        // Whatever the snapshot shows must be explained by a call that the checker knows of.
        calls.extend(self.cluster.audit_from(last_call));
        let evidence = Evidence {
            cluster: self.cluster,
            before: &self.before,
            after: &after,
            calls: &calls,
            intents: &intents,
            first: state.first_intent.as_ref().unwrap(),
            latest: &state.intent,
            allowed: &state.allowed,
            status,
        };
        let violations = evidence.violations();
        if status["phase"] == "Succeeded" && !state.has_finished {
            self.cluster.finished.lock().unwrap().push(evidence.finished(last_call));
            state.has_finished = true;
        }
        violations
    }

    fn intent(&self) -> Arc<Intent> {
        self.state.lock().unwrap().intent.clone()
    }

    #[track_caller]
    fn plan_for(&self, request: Value) {
        std::fs::write(&self.file, request.to_string()).unwrap();
        let output = self.cluster.cli(&["plan", "-f", &self.file, "-o", "json"]);
        assert!(matches!(output.code, Some(0 | 2 | 3)), "{output:#?}");
        let intent = Arc::new(Intent { request, plan: serde_json::from_str(&output.stdout).unwrap_or_default() });
        self.cluster.intents.lock().unwrap().push(intent.clone());
        let mut state = self.state.lock().unwrap();
        state.first_intent.get_or_insert_with(|| intent.clone());
        state.intent = intent;
    }

    /// The request in the cluster, or null.
    fn find(&self) -> Value {
        let path = self.id.replace("TeardownRequest", "/apis/teardown.dev/v1alpha1/teardownrequests");
        self.cluster.call("GET", &path, &Value::Null).unwrap_or_default()
    }
}

/// One of the commands in a finding's `ways`, as a user would type it.
pub fn shell_line(command: &Value) -> String {
    let words = [&command["program"]].into_iter().chain(command.items("/args")).map(|word| word.text(""));
    shlex::try_join(words).unwrap()
}

impl Drop for Teardown<'_> {
    fn drop(&mut self) {
        if !thread::panicking() && !self.state.lock().unwrap().checked {
            self.check(&self.find()["status"]);
        }
    }
}
