//! `huddle test`: runs the tests on one session's view.

use serde::Serialize;

use super::terminal::{FAINT, GOOD, Terminal, paint};
use crate::error::{Error, ErrorKind, Result};
use crate::git::RepoPath;
use crate::ids::SessionName;
use crate::room::session_views::{TestOutcome, TestProgress, TestRequest};
use crate::sys::job;
use crate::text;

/// Run the tests on HEAD plus one session's lines, away from everyone else's
#[derive(clap::Args)]
pub struct TestArgs {
    /// Whose work to test [default: that of the agent whose shell this is]
    session: Option<String>,
    /// What to run [default: the project's tests]
    #[arg(last = true)]
    command: Vec<String>,
}

impl TestArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let caller = super::caller(&room)?;
        let command = match &self.command[..] {
            [] => None,
            [script] => Some(script.clone()),
            words => Some(job::join(words.iter().map(String::as_str))),
        };
        let folder = super::locate(&room, ".".as_ref())?.path;
        let on_progress = &|progress: TestProgress<'_>| match progress {
            TestProgress::Output(line) => terminal.show([text::plain(line).trim_end().to_owned()]),
            TestProgress::Testing(view) => {
                let names = text::list([&view.session].into_iter().chain(&view.with), 8);
                let files = text::count(view.files.len(), "file");
                terminal.tell([paint(
                    FAINT,
                    format!("Running {} on HEAD plus the work of {names} in {files}", view.command),
                )]);
            }
        };
        let TestOutcome { tested, finished } = caller.session_views().test(&TestRequest {
            session: &super::commit::named_or_own(&caller, self.session, "test")?,
            command: command.as_deref().map(|command| (command, &folder)),
            cancel: None,
            on_progress,
        })?;
        let json = TestJson {
            passed: finished.succeeded(),
            session: &tested.session,
            with: &tested.with,
            files: &tested.files,
            command: &tested.command.command,
            exit_code: finished.status.and_then(|status| status.code()),
            output: &finished.output,
        };
        let with = (!tested.with.is_empty()).then(|| {
            format!(", with the work of {} that it rests on", text::list(&tested.with, 8))
        });
        let view = format!("{}'s view{}", tested.session, with.unwrap_or_default());
        let passed = format!("{} on {view}", paint(GOOD, "Passed"));
        terminal.report(&json, finished.succeeded().then_some(passed));
        if finished.succeeded() {
            return Ok(());
        }
        let mut failure = Error::new(format!("`{}` {} on {view}", json.command, finished.ending())).detail("a view has no other uncommitted work, so a name that only a peer has added is missing there");
        if json.exit_code == Some(127) {
            failure = failure.hint("if it needs a git-ignored folder or a step to set up, see `link` and `setup` in the settings");
        }
        Err(failure.kind(ErrorKind::Reported))
    }
}

#[derive(Serialize)]
struct TestJson<'a> {
    passed: bool,
    session: &'a SessionName,
    with: &'a [SessionName],
    files: &'a [RepoPath],
    command: &'a str,
    exit_code: Option<i32>,
    /// The end of it.
    output: &'a str,
}
