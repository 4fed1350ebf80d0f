//! What must become of each object in a scenario. It shares no logic with the product.

use super::scenario::{FOREIGN_FINALIZER, Reach, Scenario, Thing};
use crate::support::*;

impl Scenario {
    pub fn names(&self, resource: &Value) -> bool {
        self.reach == Reach::Everything || (self.reach == Reach::Resources && resource.namespace() == self.apps())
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
        (thing.is_resource && self.names(&thing.manifest)) || (is_collected && !self.is_spared(thing))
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
        let causes = [
            (self.has_rival, "SharedCRD"),
            (self.namespace_policy == "Delete" && self.left_at_home().any(must_stay), "NamespaceNotEmpty"),
            (self.is_put_back() && would_freeze, "SharedManager"),
            (self.forgets_foreign && self.must_explain_foreign(), "UnknownFinalizer"),
        ];
        causes.into_iter().filter(|(holds, _)| *holds).map(|(_, reason)| reason).collect()
    }

    pub fn runs(&self) -> bool {
        self.blockers().is_empty()
    }

    /// Whether the foreign finalizer could be a cleanup that orphaning would leave armed.
    pub fn must_explain_foreign(&self) -> bool {
        let is_orphaned =
            |thing: &&Thing| thing.is_resource && self.names(&thing.manifest) && (!self.deletes || thing.is_exception);
        let mut orphaned = self.things.iter().filter(is_orphaned).filter(|thing| !thing.starts_terminating);
        !self.forces && orphaned.any(|thing| thing.manifest.finalizers().contains(&FOREIGN_FINALIZER))
    }

    /// Whether a manager has applied something that the request removes.
    fn is_put_back(&self) -> bool {
        self.manager.as_ref().is_some_and(|manager| manager.has_controller || !manager.things.is_empty())
    }

    pub fn suspends_manager(&self) -> bool {
        self.runs() && self.is_put_back()
    }

    /// Whether a part of the install must be gone in the end.
    pub fn part_goes(&self, part: &Value) -> bool {
        match (part.text("/kind"), self.reach) {
            _ if !self.runs() => false,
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
