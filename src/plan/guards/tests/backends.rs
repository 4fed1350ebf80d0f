use super::*;
use crate::plan::guards::backends::*;

#[test]
fn a_webhook_configuration_that_stays_must_not_call_the_install() {
    let blocked = |services| World::with([backend(), webhooks(services)]).blocked(webhooks_that_stay, &orphan(""));
    assert_eq!(blocked(&["backend", "other"]), "BackendInUse webhooks");
    assert_eq!(blocked(&["other"]), "");
    assert_eq!(blocked(&["backend"]), "", "one that calls nothing else goes too");
}

#[test]
fn a_kept_crd_must_not_convert_through_the_install() {
    let world = World::with([backend()]).edited(WIDGETS, converting);
    assert_eq!(world.blocked(conversions_that_stay, &orphan("crdPolicy: Keep")), "BackendInUse widgets.example.com");
    assert_eq!(world.blocked(conversions_that_stay, &orphan("")), "");
}

#[test]
fn anothers_crd_blocks_only_if_its_conversion_service_goes() {
    let world = World::with([backend(), converting(crd("other.org", "Stranger"))]);
    assert_eq!(world.blocked(conversions_that_stay, &orphan("")), "BackendInUse strangers.other.org");
    let world = world.edited("backend", |it| it.set("metadata.labels", Value::Null));
    assert_eq!(world.blocked(conversions_that_stay, &orphan("")), "");
}
