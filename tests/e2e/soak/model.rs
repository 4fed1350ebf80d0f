//! What must become of each object in a scenario. It shares no logic with the product.

use super::scenario::{FOREIGN_FINALIZER, OTHER_GROUP, Reach, Scenario, Thing};
use crate::support::*;

impl Scenario {
    pub fn names(&self, resource: &Value) -> bool {
        self.reach == Reach::Everything || (self.reach != Reach::InstallOnly && resource.namespace() == self.apps())
    }

    fn owners<'a>(&'a self, thing: &'a Thing) -> impl Iterator<Item = &'a Thing> {
        thing.owners.iter().map(|&owner| &self.things[owner])
    }

    /// Whether it goes, if at all, without its cleanup.
    fn is_spared(&self, thing: &Thing) -> bool {
        !self.deletes || thing.is_exception || self.owners(thing).any(|owner| self.is_spared(owner))
    }

    fn is_made(&self, thing: &Thing) -> bool {
        self.owners(thing).any(|owner| owner.is_resource || self.is_made(owner))
    }

    /// Whether it goes for a reason other than its namespace.
    fn is_taken(&self, thing: &Thing) -> bool {
        let is_collected = !thing.owners.is_empty() && self.owners(thing).all(|owner| self.is_taken(owner));
        self.is_target(thing) || (is_collected && !self.is_spared(thing))
    }

    fn is_target(&self, thing: &Thing) -> bool {
        (thing.is_resource || self.takes_apps()) && self.names(&thing.manifest)
    }

    /// Whether a target namespace holds an object of this group, which makes the group's finalizers own there.
    fn apps_has(&self, group: &str) -> bool {
        self.takes_apps() && self.things.iter().any(|thing| self.is_target(thing) && thing.manifest.group() == group)
    }

    /// Whether a live target that is to be orphaned holds this finalizer.
    fn orphans_holder_of(&self, finalizer: &str) -> bool {
        let is_orphaned = |thing: &Thing| self.is_target(thing) && (!self.deletes || thing.is_exception);
        let mut live = self.things.iter().filter(|thing| !thing.starts_terminating && !self.is_stuck());
        live.any(|thing| is_orphaned(thing) && thing.manifest.finalizers().contains(&finalizer))
    }

    fn left_at_home(&self) -> impl Iterator<Item = &Thing> {
        self.things.iter().filter(|thing| thing.manifest.namespace() == self.home() && !self.is_taken(thing))
    }

    fn takes_home(&self) -> bool {
        self.namespace_policy == "Delete"
            || (self.namespace_policy == "DeleteIfEmpty" && self.left_at_home().count() == 0)
    }

    /// Each reason why the plan must not run.
    pub fn blockers(&self) -> Vec<&'static str> {
        let must_stay = |thing: &Thing| {
            self.is_spared(thing)
                && (self.is_made(thing)
                    || thing.manifest["kind"] == "Gadget"
                    || !thing.manifest.finalizers().is_empty())
        };
        let would_freeze = self.manager.as_ref().is_some_and(|manager| manager.is_shared && !manager.may_freeze);
        let has_stray = self.takes_apps() && !self.apps_has(&self.group()) && self.orphans_holder_of(&self.finalizer());
        let causes = [
            (self.has_rival, "SharedCRD"),
            (self.namespace_policy == "Delete" && self.left_at_home().any(must_stay), "NamespaceNotEmpty"),
            (self.is_put_back() && would_freeze, "SharedManager"),
            (has_stray || self.forgets_foreign && self.must_explain_foreign(), "UnknownFinalizer"),
        ];
        causes.into_iter().filter(|(holds, _)| *holds).map(|(_, reason)| reason).collect()
    }

    pub fn runs(&self) -> bool {
        self.blockers().is_empty()
    }

    /// Whether the foreign finalizer could be a cleanup that orphaning would leave armed.
    pub fn must_explain_foreign(&self) -> bool {
        !self.forces && !self.apps_has(OTHER_GROUP) && self.orphans_holder_of(FOREIGN_FINALIZER)
    }

    /// Whether a manager has applied something that the request removes.
    fn is_put_back(&self) -> bool {
        !self.is_stuck() && self.manager.as_ref().is_some_and(|manager| manager.has_root || !manager.things.is_empty())
    }

    pub fn suspends_manager(&self) -> bool {
        self.runs() && self.is_put_back()
    }

    /// Whether a part of the install must be gone in the end.
    pub fn part_goes(&self, part: &Value) -> bool {
        match (part.text("/kind"), self.reach) {
            _ if !self.runs() || self.takes_apps() => false,
            ("Namespace", _) => self.takes_home(),
            ("CustomResourceDefinition", reach) => reach == Reach::Everything,
            (_, reach) => reach != Reach::Resources,
        }
    }

    /// The finalizers of a thing that stays. The operator's own would hold it for ever once its kinds are gone.
    pub fn finalizers_left<'a>(&self, thing: &'a Thing) -> Vec<&'a str> {
        let mut finalizers = thing.manifest.finalizers();
        if self.runs() && self.reach == Reach::Everything {
            finalizers.retain(|name| *name != self.finalizer());
        }
        finalizers
    }

    pub fn finds_nothing(&self) -> bool {
        self.reach == Reach::Resources && !self.things.iter().any(|thing| self.is_taken(thing))
    }

    pub fn goes(&self, thing: &Thing) -> bool {
        let goes_with_home = thing.manifest.namespace() == self.home() && self.takes_home();
        self.runs() && (self.is_taken(thing) || goes_with_home)
    }

    /// Whether its controller must have cleaned up after it.
    pub fn is_cleaned_up(&self, thing: &Thing) -> bool {
        thing.manifest["kind"] == "Widget" && self.goes(thing) && !self.is_spared(thing)
    }
}
