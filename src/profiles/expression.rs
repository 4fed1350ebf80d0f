//! The CEL expressions of preconditions and edits.

use std::sync::{Arc, LazyLock};

use cel::{
    Context, Env, IdedExpr, Program,
    common::ast::{EntryExpr, Expr},
};
use serde_json::Value;

use crate::text::clip;

const MAX_BYTES: usize = 1024;

/// Building it takes far longer than an evaluation does.
static FUNCTIONS: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

pub struct Expression(Program);

impl Expression {
    /// `variables` are the names that it may use.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("is over the limit of {MAX_BYTES} bytes"));
        }
        let first_line = |error: cel::ParseErrors| error.to_string().lines().next().unwrap_or_default().to_owned();
        let program = Program::compile(source).map_err(|error| format!("is not CEL: {}", first_line(error)))?;
        let parts = parts(program.expression());
        let bound = parts.iter().filter_map(|part| if let Expr::Comprehension(it) = part { Some(it) } else { None });
        let bound: Vec<_> = bound.flat_map(|it| [&it.iter_var, &it.accu_var]).collect();
        for part in &parts {
            match part {
                // The library cannot evaluate these.
                Expr::Struct(_) | Expr::Unspecified => return Err("builds a message, which is not supported".into()),
                Expr::Ident(name) if !variables.contains(&name.as_str()) && !bound.contains(&name) => {
                    return Err(format!("uses {name}, but has only {}", variables.join(", ")));
                }
                _ => {}
            }
        }
        Ok(Self(program))
    }

    pub fn holds(&self, variables: &[(&str, &Value)]) -> Result<bool, String> {
        let mut context = Context::with_env(FUNCTIONS.clone());
        for &(name, value) in variables {
            context.add_variable(name, value).map_err(|error| error.to_string())?;
        }
        match self.0.execute(&context) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("it gives neither true nor false".into()),
            Err(cel::ExecutionError::NoSuchKey(key)) => {
                Err(format!("there is no field {}; test with has() first", clip(&key, 80)))
            }
            // Other errors quote values, which may be secret.
            Err(_) => Err("it applies a function or an operator to the wrong type".into()),
        }
    }

    /// The fields of `self` that it selects, as dotted paths.
    pub fn paths(&self) -> Vec<String> {
        fn path(part: &Expr) -> Option<String> {
            match part {
                Expr::Ident(name) => Some(name.clone()),
                Expr::Select(select) => Some(format!("{}.{}", path(&select.operand.expr)?, select.field)),
                _ => None,
            }
        }
        parts(self.0.expression()).into_iter().filter_map(|it| Some(path(it)?.strip_prefix("self.")?.into())).collect()
    }
}

fn parts(root: &IdedExpr) -> Vec<&Expr> {
    let (mut pending, mut all) = (vec![root], Vec::new());
    while let Some(IdedExpr { expr, .. }) = pending.pop() {
        match expr {
            Expr::Call(call) => pending.extend(call.target.as_deref().into_iter().chain(&call.args)),
            Expr::Comprehension(it) => {
                pending.extend([&it.iter_range, &it.accu_init, &it.loop_cond, &it.loop_step, &it.result])
            }
            Expr::List(list) => pending.extend(&list.elements),
            Expr::Select(select) => pending.push(&select.operand),
            Expr::Map(map) => {
                let entries = map
                    .entries
                    .iter()
                    .filter_map(|it| if let EntryExpr::MapEntry(it) = &it.expr { Some(it) } else { None });
                pending.extend(entries.flat_map(|entry| [&entry.key, &entry.value]));
            }
            _ => {}
        }
        all.push(expr);
    }
    all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn run(source: &str) -> Result<bool, String> {
        let object = json!({"spec": {"size": 3, "items": ["a"], "password": "hunter2"}});
        Expression::compile(source, &["self"])?.holds(&[("self", &object)])
    }

    #[test]
    fn it_reads_an_object_and_says_what_is_wrong_without_quoting_it() {
        assert_eq!(run("self.spec.size > 2 && self.spec.items.exists(i, i == 'a') && !has(self.status)"), Ok(true));
        for (source, problem) in [
            ("self.status.phase == 'a'", "no field status"),
            ("object.spec.size > 2", "uses object"),
            ("self.spec.size >", "is not CEL"),
            ("self.spec.password", "neither true nor false"),
            ("self.spec.password + 1 == 2", "wrong type"),
            ("Thing{a: 1} == self", "not supported"),
        ] {
            let error = run(source).unwrap_err();
            assert!(error.contains(problem) && !error.contains("hunter2"), "{source}: {error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn no_text_makes_it_panic(words in prop::collection::vec(prop::sample::select(vec![
            "self", ".spec", ".size", ".items", ".exists(i,", "has(", "(", ")", "[", "]", "{", "}", ":", "?", "!", "-", "/",
            "0", "1u", "'a", "'a'", "'\\u'", "&&", "==", " in ", ",", "9223372036854775808", "é", "@",
        ]), 0..8)) {
            let source = words.concat();
            prop_assert!(run(&source).err().is_none_or(|problem| !problem.is_empty()));
        }
    }
}
