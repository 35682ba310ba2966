//! Shows a landing's steps, and the output of its tests.

use std::cell::RefCell;

use crate::cli::terminal::{LiveOutput, Terminal};
use crate::landing::test_command::TestCommandSource;
use crate::room::Room;
use crate::room::worktrees::LandProgress;
use crate::text;
use crate::worktree::Worktree;

pub(super) fn show(
    progress: LandProgress<'_>,
    (Worktree { name, .. }, target): (&Worktree, &str),
    room: &Room,
    output: &RefCell<Option<LiveOutput>>,
    terminal: &Terminal,
) {
    if let LandProgress::Output(line) = progress {
        return output.borrow().iter().for_each(|output| output.line(line));
    }
    output.take();
    let line = match progress {
        LandProgress::Waiting { behind } => {
            format!("Waiting for {} to land", text::list(behind, 8))
        }
        LandProgress::SettingUp { command } => format!("Setting up with `{command}`"),
        LandProgress::Testing { tests } => {
            if let Some(own) = &room.settings.verify
                && *own != tests.command
                && tests.source != TestCommandSource::Flag
            {
                terminal
                    .hint(&format!("`verify = {own:?}` counts once it is committed on {target}"));
            }
            format!("Testing {name} merged with {target}: {tests}")
        }
        LandProgress::Pushing { to, commits, rewrites } => {
            let how = if rewrites { ", in place of those that it had" } else { "" };
            let count = text::count(commits.len(), "commit");
            terminal.tell([format!("Pushing {count} to {to}{how}:")]);
            return terminal.tell(
                commits.iter().rev().map(|it| format!("  {} {}", it.id.short(), it.subject)),
            );
        }
        LandProgress::Synced(to) => return terminal.tell([format!("Pushed to {to}")]),
        LandProgress::TargetMoved => {
            format!("{target} has moved meanwhile, so the merge is made again")
        }
        LandProgress::Warning(warning) => return terminal.warn(&[warning]),
        LandProgress::Output(_) => return,
    };
    terminal.tell([text::plain(&line)]);
    output.replace(Some(terminal.live_output()));
}
