//! `huddle setup`: installs the chosen agents, signs in to them, and connects them.

use super::agents::{caveats, named_agents};
use super::connect::{ConnectArgs, Preview};
use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::agents::roster::{Choice, Roster};
use crate::agents::{self, Agent};
use crate::doctor;
use crate::error::{Error, Result};
use crate::sys::job;

/// Choose your agents, install and sign in to those that need it, and connect them
#[derive(clap::Args)]
pub struct SetupArgs {
    /// The agents that you want [default: ask]
    #[arg(value_name = "AGENT")]
    agents: Vec<String>,
    /// Say yes to everything, which includes installing the agents that you name
    #[arg(short, long)]
    yes: bool,
    /// Show the changes to each file in full
    #[arg(long)]
    diff: bool,
}

impl SetupArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let mut roster = Roster::load()?;
        let chosen = match named_agents(&self.agents)? {
            named if !named.is_empty() => named,
            _ if self.yes => {
                roster.wanted().into_iter().filter(|it| it.profile().find().is_some()).collect()
            }
            _ => ask_which(&mut roster, terminal)?,
        };
        if chosen.is_empty() {
            return Err(Error::new("no agent was chosen, and nothing was changed")
                .hint(format!("name one, as in `huddle setup {}`", agents::ALL[0].id())));
        }
        let mut ready = Vec::new();
        for agent in chosen {
            let is_installed = self.prepare(agent, terminal)?;
            // After a no to installing it, later commands must not keep asking for it.
            if is_installed || !terminal.can_ask() {
                roster.choose(agent, Choice::Use)?;
            }
            if !is_installed {
                continue;
            }
            match agent.obstacle() {
                Some(_) => terminal.hint(&format!("open it with `huddle attach {}`", agent.id())),
                None => ready.push(agent),
            }
        }
        if ready.is_empty() {
            let error = Error::new("none of these is ready to be connected");
            // A person who was asked has just said no, or has been told what to do.
            return Err(if terminal.can_ask() || self.yes {
                error
            } else {
                error
                    .hint("install one and run `huddle setup` again, or give `--yes` to install it")
            });
        }
        let preview = if self.diff { Preview::Diff } else { Preview::Files };
        ConnectArgs::of(&ready, self.yes, preview).run(terminal)
    }

    /// Says whether the agent is now installed.
    fn prepare(&self, agent: &dyn Agent, terminal: &Terminal) -> Result<bool> {
        let (profile, title) = (agent.profile(), paint(STRONG, agent.title()));
        let is_new = profile.find().is_none();
        if is_new {
            terminal.tell([format!("{title} is not installed. Its maker's command for that is:")]);
            if !offer_to_run(profile.install_command(), self.yes, terminal)? {
                return Ok(false);
            }
            if profile.find().is_none() {
                terminal.hint("it is not on this terminal's PATH yet; open a new one to use it");
                return Ok(true);
            }
        }
        match (doctor::signed_in(agent), profile.sign_in) {
            (Some(true), _) => terminal.tell([format!("{title} is installed and signed in")]),
            (known, Some(command)) => {
                let state = if known.is_some() || is_new { "is not" } else { "may not be" };
                terminal.tell([format!("{title} {state} signed in. The command for that is:")]);
                // `--yes` starts a sign-in only with a person there, and only if it is known to be
                // needed.
                offer_to_run(command, self.yes && known.is_some() && terminal.can_ask(), terminal)?;
            }
            (_, None) => terminal.tell([format!("{title} asks you to sign in when it needs to")]),
        }
        Ok(true)
    }
}

/// Asks which agents to set up. Any that the person leaves out are skipped from now on.
fn ask_which(roster: &mut Roster, terminal: &Terminal) -> Result<Vec<&'static dyn Agent>> {
    if !terminal.can_ask() {
        return Err(Error::new("there is no terminal to ask on")
            .detail("nothing was changed")
            .hint("name the agents, or give `--yes` to take those that are installed"));
    }
    terminal.tell(agents::ALL.iter().zip(1..).map(|(agent, number)| {
        let installed = agent.profile().find().map(|_| "installed");
        let notes: Vec<_> = installed.into_iter().chain(caveats(*agent)).collect();
        format!(
            "  {number}. {:11}  {:18}  {}",
            agent.id(),
            agent.title(),
            paint(FAINT, notes.join(", "))
        )
    }));
    let defaults = roster.wanted();
    let question = paint(STRONG, "Which do you want? Give numbers or names");
    let by_number =
        |word: &str| Some(agents::ALL.get(word.parse::<usize>().ok()?.checked_sub(1)?)?.id());
    let chosen = loop {
        let answer = terminal.ask_for_text(&format!("{question} [{}]:", agents::ids(&defaults)))?;
        let words = answer.split([',', ' ']).filter(|word| !word.is_empty());
        let names: Vec<String> =
            words.map(|word| by_number(word).unwrap_or(word).to_owned()).collect();
        match named_agents(&names) {
            Ok(chosen) if chosen.is_empty() => return Ok(defaults),
            Ok(chosen) => break chosen,
            Err(error) => terminal.warn(&[error]),
        }
    };
    for agent in defaults.iter().filter(|defaults| chosen.iter().all(|it| it.id() != defaults.id()))
    {
        roster.choose(*agent, Choice::Skip)?;
    }
    Ok(chosen)
}

/// Shows a vendor's command, runs it on a yes, and says whether it then succeeded.
fn offer_to_run(command: &str, already_yes: bool, terminal: &Terminal) -> Result<bool> {
    terminal.tell([format!("  {command}")]);
    if !already_yes && !terminal.ask("Run it now?")? {
        return Ok(false);
    }
    let mut shell = job::shell(command);
    // Without `pipefail`, a failed download in `curl | sh` would count as success.
    if cfg!(unix) && command.contains('|') && which::which("bash").is_ok() {
        shell = std::process::Command::new("bash");
        shell.args(["-o", "pipefail", "-c", command]);
    }
    // Standard output is kept for Huddle's own answer.
    let status = shell.stdout(std::io::stderr()).status()?;
    if !status.success() {
        terminal.warn(&[Error::new(format!("`{command}` failed ({status})"))
            .hint("fix what it reports, and run `huddle setup` again")]);
    }
    Ok(status.success())
}
