//! `huddle demo`: narrates two scripted sessions in a temporary repository.

mod stand_in;

use std::ffi::OsString;

use serde::Serialize;
use serde_json::json;

use self::stand_in::{StandIn, StepResult};
use super::terminal::{ACCENT, BAD, FAINT, STRONG, Terminal, paint};
use crate::agents::isolated::IsolatedRepo;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::sys::files;
use crate::text;

const FILE: &str = "src/routes.rs";
const CART: &str = r#"    app.get("/cart", cart);"#;
const ORDERS: &str = r#"    app.get("/orders", orders);"#;
const TAX: &str = r#"    app.get("/tax", tax);"#;
const REFUND: &str = r#"    app.post("/refund", refund);"#;
const WIDTH: usize = 88;

/// Watch two scripted sessions share a file, and a clash being stopped; needs no agent or account
#[derive(clap::Args)]
pub struct DemoArgs {}

/// Prints each step as it happens, and keeps it for `--json`.
struct Narrator<'a> {
    terminal: &'a Terminal,
    steps: Vec<StepJson>,
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Passes,
    Stopped,
}

impl DemoArgs {
    #[expect(clippy::unused_self, reason = "every command has this shape")]
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let scratch = tempfile::Builder::new().prefix("huddle-demo-").tempdir()?;
        let root = files::resolve(scratch.path());
        let project = IsolatedRepo {
            binary: std::env::current_exe()?,
            repo: root.join("shop"),
            home: root.join("home"),
        };
        make_repository(&project)?;

        let mut narrator = Narrator { terminal, steps: Vec::new() };
        terminal.show([paint(
            FAINT,
            "Two scripted sessions in a temporary repository. The hooks and the Plug are real.",
        )]);
        let [mut first, mut second] = project.stand_ins()?;
        narrator.share_a_file(&mut first, &mut second)?;
        narrator.clash(&mut first, &mut second)?;
        narrator.commit_and_undo(&project, &first, &second)?;

        let closing = format!(
            "\nNothing was lost. For your own agents, run {} in your project.",
            paint(STRONG, "huddle setup")
        );
        terminal.report(&DemoJson { steps: narrator.steps }, [closing]);
        Ok(())
    }
}

impl Narrator<'_> {
    fn share_a_file(&mut self, first: &mut StandIn<'_>, second: &mut StandIn<'_>) -> Result<()> {
        first.prompt("Add a route for tax")?;
        second.prompt("Add a route for refunds")?;
        first.call("huddle_check_in", &json!({"task": "add a tax route"}))?;

        self.scene("Two agents work in one file");
        let heard = first.replace(FILE, CART, &[CART, TAX])?;
        self.step(&first.name(), &format!("adds a /tax route to {FILE}"), Expect::Passes, heard)?;
        let heard = second.replace(FILE, ORDERS, &[ORDERS, REFUND])?;
        self.step(&second.name(), "adds a /refund route to the same file", Expect::Passes, heard)
    }

    fn clash(&mut self, first: &mut StandIn<'_>, second: &mut StandIn<'_>) -> Result<()> {
        let (a, b) = (&first.name(), &second.name());
        self.scene("A real clash is stopped");
        let heard = second.replace(FILE, TAX, &[&TAX.replace("/tax", "/vat")])?;
        self.step(b, "renames /tax to /vat", Expect::Stopped, heard)?;
        self.step(
            b,
            "runs `git reset --hard`",
            Expect::Stopped,
            second.try_shell("git reset --hard")?,
        )?;
        let note = json!({"to": a, "text": "Could the route be /vat?"});
        self.step(b, "calls huddle_note", Expect::Passes, second.call("huddle_note", &note)?)?;
        let heard = first.replace(FILE, TAX, &[&TAX.replace("tax)", "tax_by_line)")])?;
        self.step(a, "edits its own line, and hears", Expect::Passes, heard)
    }

    fn commit_and_undo(
        &mut self,
        project: &IsolatedRepo,
        first: &StandIn<'_>,
        second: &StandIn<'_>,
    ) -> Result<()> {
        self.scene("Each has its own commit, and its own undo");
        self.person(project, &["changes"])?;
        self.person(project, &["commit", &second.name(), "-m", "Refunds"])?;
        self.person(project, &["undo", &first.name(), "--yes"])
    }

    fn scene(&self, title: &str) {
        self.terminal.show([format!("\n{}", paint(STRONG.underline(), title))]);
    }

    /// The demo is also a check: it fails if Huddle does not do what the story says.
    fn step(&mut self, who: &str, what: &str, expected: Expect, heard: StepResult) -> Result<()> {
        let StepResult { was_stopped, text } = heard;
        if was_stopped != (expected == Expect::Stopped) {
            return Err(Error::new(format!("the demo went wrong where {who} {what}"))
                .detail(text.unwrap_or_default())
                .hint(
                    "check that git 2.38 or later is on PATH and the temporary folder is writable",
                ));
        }
        let style = if was_stopped { BAD } else { FAINT };
        let told = text
            .iter()
            .flat_map(|text| text.lines())
            .flat_map(wrap)
            .map(|line| format!("{:10}{}", "", paint(style, line)));
        self.terminal.show(
            [format!("{}{what}", paint(ACCENT, format!("{who:10}")))].into_iter().chain(told),
        );
        self.steps.push(StepJson {
            who: who.to_owned(),
            what: what.to_owned(),
            stopped: was_stopped,
            heard: text,
        });
        Ok(())
    }

    fn person(&mut self, project: &IsolatedRepo, arguments: &[&str]) -> Result<()> {
        let output = project.huddle().envs(git_variables(project)).args(arguments).output()?;
        let printed = text::decode(&[output.stdout, output.stderr].concat());
        let heard = StepResult { was_stopped: !output.status.success(), text: Some(printed) };
        self.step("you", &format!("run `huddle {}`", arguments.join(" ")), Expect::Passes, heard)
    }
}

fn make_repository(project: &IsolatedRepo) -> Result<()> {
    let source = format!("pub fn routes(app: &mut App) {{\n{CART}\n{ORDERS}\n}}\n");
    files::replace(&project.repo.join(FILE), source.as_bytes())?;
    let variables = git_variables(project);
    for (subcommand, arguments) in
        [("init", &[][..]), ("add", &["."]), ("commit", &["-m", "Start"])]
    {
        let variables = variables.iter().map(|(name, value)| (*name, value.as_os_str()));
        Git::new(&project.repo, subcommand).args(arguments).envs(variables).run()?;
    }
    Ok(())
}

/// The person's own git config could ask for a signature or run hooks. With one date, every run has
/// the same commits.
fn git_variables(project: &IsolatedRepo) -> Vec<(&'static str, OsString)> {
    let identity =
        ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let mut variables = vec![
        ("GIT_CONFIG_GLOBAL", project.home.join("gitconfig").into()),
        ("GIT_CONFIG_NOSYSTEM", "1".into()),
    ];
    variables.extend(identity.map(|name| (name, "demo".into())));
    variables.extend(
        ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2025-01-01T00:00Z".into())),
    );
    variables
}

fn wrap(line: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in line.split_inclusive(' ') {
        match lines.last_mut() {
            Some(last) if last.len() + word.trim_end().len() <= WIDTH - 10 => last.push_str(word),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}

#[derive(Serialize)]
struct DemoJson {
    steps: Vec<StepJson>,
}

#[derive(Serialize)]
struct StepJson {
    who: String,
    what: String,
    stopped: bool,
    heard: Option<String>,
}
