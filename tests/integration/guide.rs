//! Plays the guide's worked day, and holds each of its transcripts to what Huddle really prints.

use serde_json::json;

use crate::fixture::{Project, mask_ages, samples};

const CART: &str = "\
export function total(items) {
  const net = items.reduce((sum, item) => sum + item.price, 0);
  return net;
}

export function format(amount) {
  return `$${amount}`;
}
";

#[test]
fn the_worked_day_is_what_huddle_prints() {
    let project = Project::new();
    project.commit_files(&[("src/cart.js", CART)]);
    let page = project.read(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/guide.md"));
    let mut guide = Transcripts::of(&page);
    guide.run_next(&project);

    let (mut claude, mut codex) = (project.claude(), project.codex());
    claude.call("huddle_check_in", json!({"task": "add VAT to the total"})).passed();
    codex.call("huddle_check_in", json!({"task": "show prices in euros"})).passed();
    claude.replace("src/cart.js", "  return net;\n", "  return net * 1.21;\n").passed();
    codex
        .replace("src/cart.js", "  return `$${amount}`;\n", "  return `EUR ${amount}`;\n")
        .passed();
    guide.run_next(&project);

    let clash = codex.replace("src/cart.js", "  return net * 1.21;\n", "  return toEuros(net);\n");
    let answer = &clash.raw["hookSpecificOutput"];
    guide.expect_next(answer["permissionDecisionReason"].as_str().unwrap());

    let token = samples::github_token();
    project.write("test.log", format!("using {token}\nError: expected 12.10, got 12.1\n"));
    project.write(".git/info/exclude", project.read(".git/info/exclude") + "*.log\n");
    guide.run_next(&project);
    guide.expect_next(&claude.news());

    claude.end_turn();
    codex.end_turn();
    guide.run_next(&project);
    guide.run_next(&project);
    assert_eq!(project.read("src/cart.js"), CART.replace("return net;", "return net * 1.21;"));
    assert_eq!((project.status().as_str(), guide.0.next()), ("", None));
}

/// A page's `text` blocks, in order. In one, a line of `...` stands for any lines.
struct Transcripts<'a>(std::vec::IntoIter<&'a str>);

impl<'a> Transcripts<'a> {
    fn of(page: &'a str) -> Self {
        let blocks = page.split("```text\n").skip(1).map(|it| it.split("```").next().unwrap());
        Self(blocks.collect::<Vec<_>>().into_iter())
    }

    /// Runs the next block's commands as the person.
    #[track_caller]
    fn run_next(&mut self, project: &Project) {
        let block = self.0.as_slice()[0];
        let commands = block.lines().filter_map(|line| line.strip_prefix("$ huddle "));
        let printed = commands.map(|command| {
            let words = shlex::split(command).unwrap();
            let run = project.huddle(&words.iter().map(String::as_str).collect::<Vec<_>>());
            assert_eq!(run.code, 0, "{run:#?}");
            format!("$ huddle {command}\n{}{}", run.stdout, run.stderr)
        });
        self.expect_next(&printed.collect::<Vec<_>>().join("\n"));
    }

    #[track_caller]
    fn expect_next(&mut self, printed: &str) {
        let commit = regex::Regex::new(r"\b[0-9a-f]{7}\b").unwrap();
        let words = |text: &str| {
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            mask_ages(&commit.replace_all(&words, "COMMIT"))
        };
        let block = self.0.next().unwrap();
        let parts: Vec<_> = block.split("\n...\n").map(|it| regex::escape(&words(it))).collect();
        let expected = regex::Regex::new(&format!("^{}$", parts.join(" .* "))).unwrap();
        assert!(
            expected.is_match(&words(printed)),
            "the guide has:\n{block}\nHuddle printed:\n{printed}"
        );
    }
}
