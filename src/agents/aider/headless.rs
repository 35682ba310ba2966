//! `aider --message`. It prints only text, and exits with 0 even when its model has failed.

use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Aider;
use crate::agents::headless::{Headless, LaunchArgs, StreamEvent, Tokens, Usage};

/// `Tokens: 2.4k sent, 1.1k cache hit, 10 received. Cost: $0.01 message, $0.02 session.`
static USAGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^Tokens: (?<sent>[\d.]+k?) sent,(?:.* (?<hit>[\d.]+k?) cache hit,)?.* (?<received>[\d.]+k?) received\.").ok()
});

impl Headless for Aider {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["--message", args.prompt]).args(args.model_flag());
        // That yes does not cover shell commands, which it declines.
        command.args(["--yes-always", "--no-pretty", "--no-stream", "--no-fancy-input"]);
        command.args(["--no-auto-commits", "--no-dirty-commits", "--no-gitignore"]);
        // With a yes to all, each of these would fetch or open a page.
        command.args(["--no-check-update", "--no-analytics", "--no-detect-urls"]);
        command.args(["--no-show-model-warnings", "--no-show-release-notes"]);
        for history in ["chat-history-file", "input-history-file"] {
            command.arg(format!("--{history}")).arg(args.report_file.with_file_name(history));
        }
        // It wraps its lines to this.
        command.env("COLUMNS", "1000");
    }

    fn read(&self, _: &Value) -> Vec<StreamEvent> {
        Vec::new()
    }

    fn read_text(&self, line: &str, number: usize) -> Vec<StreamEvent> {
        let line = line.trim_end();
        if let Some(usage) = usage(line) {
            vec![StreamEvent::Step { id: number.to_string(), usage }, StreamEvent::Recovered]
        } else if let Some(file) = line.strip_prefix("Applied edit to ") {
            vec![StreamEvent::Did(format!("edit {file}"))]
        } else if line.starts_with("litellm.") || line.starts_with("You need to specify a model") {
            vec![StreamEvent::Failed(line.to_owned())]
        } else {
            let named = ["Model: ", "Main model: "].iter().find_map(|it| line.strip_prefix(it));
            let model = named.and_then(|it| it.split_once(" with ")).map(|(model, _)| model);
            Vec::from_iter(model.map(|model| StreamEvent::Model(model.to_owned())))
        }
    }

    fn leftovers(&self) -> &'static [&'static str] {
        &[".aider.tags.cache."]
    }
}

fn usage(line: &str) -> Option<Usage> {
    let counts = USAGE.as_ref()?.captures(line)?;
    #[expect(clippy::cast_possible_truncation, reason = "it is rounded already")]
    let count = |name| {
        let figure = counts.name(name).map_or("0", |it| it.as_str());
        let (digits, unit) = figure.strip_suffix('k').map_or((figure, 1.0), |it| (it, 1e3));
        (digits.parse::<f64>().unwrap_or(0.0) * unit).round() as i64
    };
    let (input, cache_read, output) = (count("sent"), count("hit"), count("received"));
    let tokens = Tokens { input, cache_read, cache_write: 0, output }.without_overlap();
    let cost = line.split_once("Cost: ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    Some(Usage { tokens, cost })
}

#[cfg(test)]
#[test]
fn rounded_counts_and_the_cost_of_one_message_are_read() {
    let line = "Tokens: 2.4k sent, 400 cache hit, 10 received. Cost: $0.01 message, $0.02 session.";
    let tokens = Tokens { input: 2_000, cache_read: 400, cache_write: 0, output: 10 };
    assert_eq!(usage(line), Some(Usage { tokens, cost: "0.01".parse().ok() }));
    assert_eq!(usage("Tokens: 100 sent, 10 received.").map(|it| it.tokens.total()), Some(110));
}
