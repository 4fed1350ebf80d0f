//! Changes to a request that are given as flags, or in answer to a question.

use clap::Args;
use serde_json::{Value, json};

use super::Failure;
use crate::{
    api::{self, Command, Force, HelmHooks, InUsePolicy, RequestSpec},
    model::json::merge,
};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Answers")]
pub struct Answers {
    /// Remove this finalizer from what it holds up, skipping its cleanup
    #[arg(long, value_name = "NAME")]
    pub force_finalizer: Vec<String>,
    /// Treat this finalizer as the operator's own
    #[arg(long, value_name = "NAME")]
    pub own_finalizer: Vec<String>,
    /// What becomes of objects that rely on the operator: Block, Leave or Delete
    #[arg(long, value_name = "POLICY", value_parser = in_use_policy)]
    pub in_use: Option<InUsePolicy>,
    /// Pass what a GitOps tool applied to this field manager
    #[arg(long, value_name = "MANAGER")]
    pub hand_over: Option<String>,
    /// Whether a Helm release's delete hooks run: Skip or Run
    #[arg(long, value_name = "POLICY", value_parser = helm_hooks)]
    pub helm_hooks: Option<HelmHooks>,
    /// Allow a profile's edit that destroys data, or skip a profile's precondition
    #[arg(long, value_name = "PROFILE/NAME")]
    pub allow: Vec<String>,
    /// Merge this into the request's spec
    #[arg(long, value_name = "JSON", value_parser = patch)]
    pub patch: Vec<Value>,
}

fn in_use_policy(text: &str) -> Result<InUsePolicy, &'static str> {
    let mut policies = [InUsePolicy::Block, InUsePolicy::Leave, InUsePolicy::Delete].into_iter();
    policies.find(|policy| format!("{policy:?}").eq_ignore_ascii_case(text)).ok_or("write Block, Leave or Delete")
}

fn helm_hooks(text: &str) -> Result<HelmHooks, &'static str> {
    [HelmHooks::Skip, HelmHooks::Run]
        .into_iter()
        .find(|it| format!("{it:?}").eq_ignore_ascii_case(text))
        .ok_or("write Skip or Run")
}

fn patch(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text).map(Value::Object)
}

impl Answers {
    /// The patches come first, so that none takes back a flag.
    pub fn apply(&self, base: &RequestSpec) -> Result<RequestSpec, Failure> {
        let mut patched = json!(base);
        self.patch.iter().for_each(|patch| merge(&mut patched, patch));
        let mut spec: RequestSpec =
            serde_path_to_error::deserialize(patched).map_err(|error| Failure::Usage(format!("--patch: {error}")))?;
        spec.in_use_policy = self.in_use.or(spec.in_use_policy);
        spec.hand_over = self.hand_over.clone().map(|field_manager| api::HandOver { field_manager }).or(spec.hand_over);
        spec.helm_hooks = self.helm_hooks.or(spec.helm_hooks);
        self.allow.iter().for_each(|entry| add(&mut spec.allow, entry.clone()));
        for name in &self.force_finalizer {
            let force = Force { name: name.clone(), resources: Vec::new() };
            add(&mut spec.finalizers.get_or_insert_default().force, force);
        }
        for name in &self.own_finalizer {
            add(&mut spec.finalizers.get_or_insert_default().own, name.clone());
        }
        // A later word on a finalizer stands over an earlier "wait for it".
        if let Some(finalizers) = &mut spec.finalizers {
            finalizers
                .foreign
                .retain(|name| !self.own_finalizer.contains(name) && !self.force_finalizer.contains(name));
        }
        api::check_request(&spec).map_err(|refusal| Failure::Usage(refusal.to_string()))?;
        Ok(spec)
    }

    /// A command with the flags that give these answers again.
    pub fn given_to(&self, command: Command) -> Command {
        let patches = self.patch.iter().cloned().chain(self.in_use.map(|policy| json!({"inUsePolicy": policy})));
        let patches = patches.chain(self.helm_hooks.map(|policy| json!({"helmHooks": policy})));
        let command = command.with(self.allow.iter().flat_map(|entry| ["--allow", entry]));
        let command = command.with(self.hand_over.iter().flat_map(|name| ["--hand-over", name]));
        let own = self.own_finalizer.iter().flat_map(|name| ["--own-finalizer", name]);
        patches.fold(command, Command::changing).with(own).forcing(self.force_finalizer.iter().map(String::as_str))
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
