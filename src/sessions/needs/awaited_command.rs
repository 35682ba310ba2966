//! Tells that the person has allowed a command, by finding it running.
//!
//! Most agents send nothing between a permission prompt and the command's end, which may be many
//! minutes after the yes.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::sys::process::Process;
use crate::{secrets, text};

const MAX_BYTES: usize = 600;

/// A shell command that a permission prompt is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AwaitedCommand {
    /// Redacted, and reduced by [`bare_words`].
    words: String,
    /// The [`Process::started`] of the hook that reported the prompt. Nothing older is the command.
    asked: i64,
}

impl AwaitedCommand {
    pub fn new(command: &str) -> Option<Self> {
        let words = bare_words(&secrets::scrub(command));
        let words = text::cut(&words, MAX_BYTES).to_owned();
        let asked = Process::find(std::process::id())?.started;
        (!words.trim().is_empty()).then_some(Self { words, asked })
    }

    pub(super) fn runs_under(&self, host: Process) -> bool {
        let mut newer = host.descendants().into_iter().filter(|it| it.started >= self.asked);
        newer.any(|process| self.is_run_by(&process.arguments()))
    }

    /// The process is either a shell that was given the whole command, or one of its programs,
    /// which a shell becomes when it reaches the last.
    fn is_run_by(&self, arguments: &[String]) -> bool {
        let is_part = |from: usize| {
            let Some((program, rest)) = arguments.get(from..).and_then(<[_]>::split_first) else {
                return false;
            };
            let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
            let words = bare_words(&format!("{name} {}", rest.join(" ")));
            !name.starts_with('-') && !words.trim().is_empty() && self.words.contains(&words)
        };
        // A script's interpreter comes before it.
        bare_words(&arguments.join(" ")).contains(&self.words) || is_part(0) || is_part(1)
    }
}

/// The runs of letters and digits, with a space on each side, so that quoting makes no difference.
fn bare_words(command: &str) -> String {
    let words = command.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |all, word| all + word + " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_by_its_shell_or_by_one_of_its_programs() {
        let cases: [(&str, &[&str], bool); 8] = [
            ("touch 'x y' && make", &["bash", "-c", r#"eval 'touch '"'"'x y'"'"' && make'"#], true),
            ("cd api && cargo test", &["/opt/bin/cargo", "test"], true),
            ("npm test", &["node", "/usr/bin/npm", "test"], true),
            ("./build.sh --all", &["/bin/sh", "./build.sh", "--all"], true),
            ("cargo test", &["cargo", "build"], false),
            ("make", &["cmake", "."], false),
            ("rm -f x", &["tail", "-f"], false),
            ("make", &[], false),
        ];
        for (command, arguments, expected) in cases {
            let arguments: Vec<_> = arguments.iter().map(|&word| word.to_owned()).collect();
            let awaited = AwaitedCommand::new(command).unwrap();
            assert_eq!(awaited.is_run_by(&arguments), expected, "{command}: {arguments:?}");
        }
    }
}
