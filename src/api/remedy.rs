//! What to do about a finding: ways out, with their commands as data.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    model::Object,
    text::{clip, inert, shell_word},
};

/// A status holds up to 150 remedies, and must fit in etcd.
const MAX_BYTES: usize = 2000;

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Remedy {
    /// What to do about it.
    #[serde(rename = "remedy", default, skip_serializing_if = "String::is_empty")]
    text: String,
    /// The same for programs, where there is a command or a choice. Any one way is enough.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ways: Vec<Way>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Way {
    /// What it does, in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The commands to run, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Command {
    /// kubectl or teardown.
    pub program: String,
    /// Its arguments, not quoted.
    pub args: Vec<String>,
}

impl Remedy {
    /// Words, and the commands that do what they say.
    pub fn run(text: impl AsRef<str>, commands: impl IntoIterator<Item = Command>) -> Self {
        let mut way = Way { text: clip(&inert(text.as_ref()), MAX_BYTES), commands: commands.into_iter().collect() };
        // A command that is cut short could do something else.
        if way.commands.iter().map(|command| command.to_string().len()).sum::<usize>() > MAX_BYTES {
            way.commands.clear();
        }
        Self::of(vec![way])
    }

    pub fn or(self, other: impl Into<Self>) -> Self {
        Self::of([self.ways(), other.into().ways()].concat())
    }

    pub fn grant(verb: &str, group: &str, resource: &str, commands: impl IntoIterator<Item = Command>) -> Self {
        let rule = json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]});
        Self::run(format!("Grant the rule {rule}"), commands)
    }

    fn of(mut ways: Vec<Way>) -> Self {
        let text = ways.iter().map(Way::to_string).collect::<Vec<_>>().join("; or, ");
        if matches!(&ways[..], [only] if only.commands.is_empty()) {
            ways.clear();
        }
        Self { text, ways }
    }

    pub fn ways(&self) -> Vec<Way> {
        if self.ways.is_empty() && !self.text.is_empty() {
            return vec![Way { text: self.text.clone(), commands: Vec::new() }];
        }
        self.ways.clone()
    }
}

impl From<&str> for Remedy {
    fn from(text: &str) -> Self {
        Self::run(text, [])
    }
}

impl From<String> for Remedy {
    fn from(text: String) -> Self {
        Self::run(text, [])
    }
}

impl From<Command> for Remedy {
    fn from(command: Command) -> Self {
        Self::run("", [command])
    }
}

impl Command {
    pub fn kubectl<'a>(args: impl IntoIterator<Item = &'a str>) -> Self {
        Self { program: "kubectl".into(), args: Vec::new() }.with(args)
    }

    pub fn teardown<'a>(args: impl IntoIterator<Item = &'a str>) -> Self {
        Self { program: "teardown".into(), ..Self::kubectl(args) }
    }

    /// kubectl in an object's namespace, if it has one.
    pub fn kubectl_beside(object: &Object) -> Self {
        if object.namespace.is_empty() { Self::kubectl([]) } else { Self::kubectl(["-n", &object.namespace]) }
    }

    /// kubectl on one object.
    pub fn on(verb: &str, object: &Object) -> Self {
        Self::kubectl_beside(object).with([verb, &format!("{}/{}", object.kind.resource(), object.name)])
    }

    pub fn with<'a>(mut self, args: impl IntoIterator<Item = &'a str>) -> Self {
        self.args.extend(args.into_iter().map(|arg| inert(arg).into_owned()));
        self
    }

    /// Adds a merge patch to `kubectl patch`.
    pub fn merging(self, patch: &Value) -> Self {
        self.with(["--type", "merge", "-p", &patch.to_string()])
    }

    /// Adds finalizers to force to a teardown command.
    pub fn forcing<'a>(self, finalizers: impl IntoIterator<Item = &'a str>) -> Self {
        self.with(finalizers.into_iter().flat_map(|name| ["--force-finalizer", name]))
    }

    /// Adds a merge patch for the request's spec to a teardown command, by a flag of its own where there is one.
    pub fn changing(mut self, change: Value) -> Self {
        let Value::Object(mut fields) = change else { return self };
        if let Some(flag) = self.args.iter_mut().find(|arg| ["--orphan", "--delete"].contains(&arg.as_str()))
            && let Some(Value::String(policy)) = fields.remove("deletionPolicy")
        {
            *flag = format!("--{}", policy.to_lowercase());
        }
        for (field, flag) in [("inUsePolicy", "--in-use"), ("helmHooks", "--helm-hooks")] {
            if let Some(Value::String(policy)) = fields.remove(field) {
                self = self.with([flag, &policy]);
            }
        }
        let own =
            fields.get("finalizers").and_then(Value::as_object).filter(|it| it.len() == 1).and_then(|it| it.get("own"));
        if let Some(names) = own.and_then(|it| serde_json::from_value::<Vec<String>>(it.clone()).ok()) {
            self = self.with(names.iter().flat_map(|name| ["--own-finalizer", name]));
            fields.remove("finalizers");
        }
        if fields.is_empty() { self } else { self.with(["--patch", &json!(fields).to_string()]) }
    }

    /// All that follows the program's name, safe to paste into a shell.
    pub fn arguments(&self) -> String {
        self.args.iter().map(|arg| shell_word(arg)).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let commands = self.commands.iter().map(Command::to_string).collect::<Vec<_>>().join(" && ");
        let colon = if self.text.is_empty() || commands.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{commands}", self.text)
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", shell_word(&self.program), self.arguments())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_reads_like_a_command_stays_one_argument() {
        let name = "a; or, b: kubectl c && d";
        let remedy = Remedy::from("Wait").or(Remedy::run("look", [Command::kubectl(["get", name])]));

        assert_eq!(remedy.to_string(), "Wait; or, look: kubectl get 'a; or, b: kubectl c && d'");
        let stored: Remedy = serde_json::from_value(json!(remedy)).unwrap();
        assert_eq!(stored.ways()[1].commands[0].args, ["get", name]);
    }

    #[test]
    fn a_remedy_that_was_stored_as_text_alone_is_one_way() {
        let stored: Remedy = serde_json::from_value(json!({"remedy": "Wait"})).unwrap();
        assert_eq!(stored, "Wait".into());
        assert_eq!(stored.ways().len(), 1);
    }

    #[test]
    fn a_command_is_dropped_rather_than_cut() {
        let remedy = Remedy::run("Edit it", [Command::kubectl(["patch", &"x".repeat(MAX_BYTES)])]);
        assert_eq!(remedy.to_string(), "Edit it");
    }
}
