//! Completion for `kubectl teardown`, which kubectl asks of a program named `kubectl_complete-teardown`.

use clap::{Arg, Command};

/// The last line of an answer says whether the shell may offer file names too.
const FILES: &str = ":0";
const NO_FILES: &str = ":4";

/// `words` are those typed so far. The last is the one to complete, and may be empty.
pub fn answer(mut root: Command, words: &[String]) -> String {
    root.build();
    let (typed, before) = words.split_last().map_or(("", &[][..]), |(last, before)| (last, before));
    let command = before.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));
    let is_flag = |word: &String, arg: &Arg| {
        arg.get_long().is_some_and(|it| *word == format!("--{it}"))
            || arg.get_short().is_some_and(|it| *word == format!("-{it}"))
    };
    let flag = before.last().and_then(|word| command.get_arguments().find(|arg| is_flag(word, arg)));
    let mut options: Vec<String> = match flag.filter(|arg| arg.get_action().takes_values()) {
        Some(arg) => arg.get_possible_values().iter().map(|value| value.get_name().into()).collect(),
        None if typed.starts_with('-') => {
            command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?))).collect()
        }
        None => command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name().into()).collect(),
    };
    let directive = if options.is_empty() { FILES } else { NO_FILES };
    options.retain(|option| option.starts_with(typed));
    options.into_iter().chain([directive.into()]).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn commands_flags_and_their_values_are_offered() {
        let answer = |line: &str| {
            super::answer(crate::cli::Cli::command(), &line.split(' ').map(String::from).collect::<Vec<_>>())
        };
        assert_eq!(answer("re"), "remove\nrestore\nreport\n:4");
        assert_eq!(answer("remove shop --or"), "--orphan\n:4");
        assert_eq!(answer("--context a plan -o m"), "markdown\nmermaid\n:4");
        assert_eq!(answer("plan -f "), ":0");
    }
}
