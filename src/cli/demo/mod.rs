//! `huddle demo`: narrates two scripted sessions in a temporary repository.

mod stand_in;

use std::ffi::OsStr;

use serde::Serialize;
use serde_json::json;

use self::stand_in::{StandIn, StepResult};
use super::terminal::{ACCENT, BAD, FAINT, STRONG, Terminal, paint};
use crate::agents::isolated::IsolatedRepo;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::sys::files;
use crate::text;

const FILE: &str = "src/tax.rs";
const START: &str = "pub fn vat(net: f64) -> f64 {\n    net * 0.19\n}\n";
const WIDTH: usize = 88;

/// Watch two scripted sessions collide and sort it out; needs no agent or account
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
        narrator.hand_over(&project, &mut first, &mut second)?;
        narrator.shell_and_undo(&project, &first, &mut second)?;

        let closing = format!(
            "\nNothing was lost. For your own agents, run {} in your project.",
            paint(STRONG, "huddle setup")
        );
        terminal.report(&DemoJson { steps: narrator.steps }, [closing]);
        Ok(())
    }
}

impl Narrator<'_> {
    fn hand_over(
        &mut self,
        project: &IsolatedRepo,
        first: &mut StandIn<'_>,
        second: &mut StandIn<'_>,
    ) -> Result<()> {
        let (a, b) = (&first.name(), &second.name());
        let read = || fs_err::read_to_string(project.repo.join(FILE));
        let round = |source: String| {
            source.replace("net * ", "(net * ").replace("0.19\n", "0.19).round()\n")
        };
        let raise = |source: String| source.replace("0.19", "0.21");
        first.prompt("Round VAT per line")?;
        second.prompt("Raise the VAT rate to 21%")?;
        first.call("huddle_check_in", &json!({"task": "round VAT per line"}))?;

        self.scene("Both go for the same file");
        self.step(
            a,
            &format!("edits {FILE}, which claims it"),
            Expect::Passes,
            first.write(FILE, &round(read()?))?,
        )?;
        self.step(
            b,
            &format!("edits {FILE} too"),
            Expect::Stopped,
            second.write(FILE, &raise(read()?))?,
        )?;
        self.person(project, &["peers"])?;

        self.scene("They hand it over");
        let note = json!({"to": a, "text": "I need src/tax.rs for a one-line rate change."});
        self.step(b, "calls huddle_note", Expect::Passes, second.call("huddle_note", &note)?)?;
        let test = "#[test]\nfn rounds() {}\n";
        self.step(
            a,
            "edits tests/tax.rs, and hears",
            Expect::Passes,
            first.write("tests/tax.rs", test)?,
        )?;
        let paths = json!({"paths": [FILE]});
        self.step(
            a,
            "calls huddle_release",
            Expect::Passes,
            first.call("huddle_release", &paths)?,
        )?;
        self.step(
            b,
            &format!("edits {FILE}, keeping {a}'s work"),
            Expect::Passes,
            second.write(FILE, &raise(read()?))?,
        )?;
        self.person(project, &["peers"])
    }

    fn shell_and_undo(
        &mut self,
        project: &IsolatedRepo,
        first: &StandIn<'_>,
        second: &mut StandIn<'_>,
    ) -> Result<()> {
        self.scene("The shell is guarded too");
        self.step(
            &second.name(),
            "edits RATES.md",
            Expect::Passes,
            second.write("RATES.md", "VAT: 21%\n")?,
        )?;
        for (session, command) in
            [(&*second, "git reset --hard"), (first, "sed -i s/0.21/0.19/ src/tax.rs")]
        {
            self.step(
                &session.name(),
                &format!("runs `{command}`"),
                Expect::Stopped,
                session.try_shell(command)?,
            )?;
        }

        self.scene("Each session has its own undo");
        self.person(project, &["changes"])?;
        self.person(project, &["undo", &second.name(), "--yes"])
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
        let output = project.huddle().args(arguments).output()?;
        let printed = text::decode(&[output.stdout, output.stderr].concat());
        let heard = StepResult { was_stopped: !output.status.success(), text: Some(printed) };
        self.step("you", &format!("run `huddle {}`", arguments.join(" ")), Expect::Passes, heard)
    }
}

fn make_repository(project: &IsolatedRepo) -> Result<()> {
    files::replace(&project.repo.join(FILE), START.as_bytes())?;
    files::replace(&project.repo.join("tests/tax.rs"), b"")?;
    files::replace(&project.repo.join("RATES.md"), b"VAT: 19%\n")?;
    // The person's own git config could ask for a signature or run hooks.
    let no_config = project.home.join("gitconfig");
    let mut variables = vec![
        ("GIT_CONFIG_GLOBAL", no_config.as_os_str()),
        ("GIT_CONFIG_NOSYSTEM", OsStr::new("1")),
    ];
    let identity =
        ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    variables.extend(identity.map(|variable| (variable, OsStr::new("demo"))));
    for (subcommand, arguments) in
        [("init", &[][..]), ("add", &["."]), ("commit", &["-m", "Start"])]
    {
        Git::new(&project.repo, subcommand).args(arguments).envs(variables.clone()).run()?;
    }
    Ok(())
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
