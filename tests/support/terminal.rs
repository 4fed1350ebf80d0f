//! The command line as a person meets it.

use std::{
    io::{PipeWriter, Write},
    process::Command,
};

use super::{BINARY, Cluster, Output, Process, request, wait_until};

/// `teardown` on a pseudo-terminal of 80 columns. The process's stdout is what the screen got.
pub struct Terminal {
    pub process: Process,
    keyboard: PipeWriter,
}

impl Cluster {
    /// Writes a request, whose spec is written in YAML, and returns the file's path.
    pub fn request_file(&self, name: &str, spec: &str) -> String {
        self.write(
            &format!("{name}-{}.yaml", fastrand::u32(..)),
            serde_saphyr::to_string(&request(name, spec)).unwrap(),
        )
    }

    /// A shell script in which `teardown` is the binary under test, and acts as the user `cli`.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("sh", &["-c", script]);
        let folder = std::path::Path::new(BINARY).parent().unwrap();
        command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
        command.env("KUBECONFIG", self.kubeconfig("cli"));
        command
    }

    pub fn on_terminal(&self, script: &str) -> Terminal {
        let script = format!("stty cols 80 rows 50; {script}");
        let mut command = self.shell(&format!("exec script -qec {} /dev/null", shlex::try_quote(&script).unwrap()));
        let (keys, keyboard) = std::io::pipe().unwrap();
        command.env("TERM", "xterm").stdin(keys);
        Terminal { process: self.spawn(command), keyboard }
    }
}

impl Terminal {
    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        wait_until(text, || {
            let has_ended = self.process.exit_status().is_some();
            let screen = self.process.stdout();
            assert!(screen.contains(text) || !has_ended, "it ended without showing {text}:\n{screen}");
            screen.contains(text)
        });
    }

    pub fn types(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

impl Output {
    /// Asserts that stdout has these words, however they are wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Output {
        let unwrapped = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(unwrapped.contains(words), "it does not say {words:?}:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the exit code, and that stderr is one line with these words.
    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> Output {
        let output = self.exits(code);
        assert!(output.stderr.lines().count() == 1 && output.stderr.contains(words), "not {words:?}: {output:#?}");
        output
    }
}
