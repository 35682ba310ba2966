//! `amp -x`, written from Amp's documentation and never run. Its modes stand for models.

use std::process::Command;

use serde_json::Value;

use super::Amp;
use crate::agents::claude_stream;
use crate::agents::headless::{Approvals, Headless, LaunchArgs, StreamEvent};

impl Headless for Amp {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(args.resumes.iter().flat_map(|id| ["threads", "continue", id]));
        // Without the wait, the turn may start before Huddle's plugin has loaded.
        command.args(["-x", args.prompt, "--stream-json", "--plugin-ready-timeout", "30"]);
        command.args(args.model.iter().flat_map(|mode| ["--mode", mode.as_str()]));
    }

    /// No flag narrows what it may do.
    fn least_approvals(&self) -> Approvals {
        Approvals::Auto
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        claude_stream::read(line)
    }
}
