//! What a person needs to know to answer a question.

use console::style;

use super::{findings, paragraph};
use crate::{
    api::{Finding, Remedy},
    plan::{Plan, Question},
    text::{inert, some_of},
};

/// What is stuck, without the remedies: the questions or the plan that follow have those.
pub fn causes(plan: &Plan) -> String {
    let bare: Vec<_> = plan.stuck.iter().map(|stuck| Finding { remedy: Remedy::default(), ..stuck.clone() }).collect();
    findings("Stuck", &bare, bare.len(), false)
}

pub fn finalizer(question: &Question) -> String {
    let Question { finalizer, objects, may_be_own, whose, may_leak } = question;
    let (yes, no) = match may_be_own {
        true => ("It is this operator's: remove it".into(), "It is another controller's: wait for that."),
        false => ("Remove it".to_owned(), "Leave it to its controller, and wait for that cleanup."),
    };
    format!("Finalizer {}\n", style(inert(finalizer)).bold())
        + &paragraph("  ", &format!("It holds {}. {whose}", some_of(objects)))
        + &paragraph("  yes: ", &format!("{yes}, and skip its cleanup. That may leak {may_leak}."))
        + &paragraph("  no:  ", no)
}

/// They all rely on the operator in one way.
pub fn users(users: &[&Finding], may_delete: bool) -> String {
    let how = users.first().map_or("", |user| &user.message);
    let delete = "Delete them first, while the controller can still clean up.";
    format!("{}\n", style("In use").bold())
        + &paragraph("  ", &format!("{}: {how}.", some_of(users.iter().map(|user| user.subject()))))
        + &paragraph("  leave:  ", "They stay, and nothing serves them.")
        + &if may_delete { paragraph("  delete: ", delete) } else { String::new() }
}
