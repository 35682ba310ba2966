//! The prompt's commands that start no run.

use std::path::PathBuf;
use std::process::Command;

use clap::ValueEnum as _;

use super::state::PromptState;
use crate::agents::headless::Approvals;
use crate::cli::terminal::{FAINT, Terminal, home_path, paint};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::room::Room;
use crate::settings::{self, Environment, Relay};
use crate::sys::{files, job};
use crate::text;

/// That of the current folder, for a look that must not make one.
pub(super) fn existing_room() -> Option<Room> {
    Room::open_as_it_is(Repo::discover(&crate::cli::cwd().ok()?).ok()?, Environment::read()).ok()?
}

/// It reports its own failures.
pub(super) fn run_huddle(words: &[String]) -> Result<()> {
    Command::new(std::env::current_exe()?).args(words).status()?;
    Ok(())
}

pub(super) fn run_in_shell(script: &str, terminal: &Terminal) -> Result<()> {
    let own = std::env::var_os("SHELL").filter(|_| cfg!(unix)).map(Command::new);
    let status = match own {
        Some(mut shell) => shell.args(["-c", script]).status(),
        None => job::shell(script).status(),
    };
    let code = status?.code().filter(|code| *code != 0);
    terminal.tell(code.map(|code| paint(FAINT, format!("It exited with {code}"))));
    Ok(())
}

pub(super) fn change_folder(
    folder: Option<PathBuf>,
    state: &PromptState,
    terminal: &Terminal,
) -> Result<()> {
    let repository =
        || crate::cli::cwd().and_then(|it| Repo::discover(&it)).map(|it| it.key()).ok();
    let (before, folder) = (repository(), folder.or_else(dirs::home_dir).unwrap_or_default());
    std::env::set_current_dir(&folder).map_err(|error| {
        Error::new(format!("cannot go to `{}`: {error}", folder.display()))
            .hint("`!ls` lists this folder")
    })?;
    terminal.tell([home_path(&crate::cli::cwd()?)]);
    if repository() == before {
        return Ok(());
    }
    // They are on the other repository's screen.
    state.lock().chat.items.clear();
    crate::cli::status::run(terminal)
}

/// For the goals that are typed from now on, at this prompt.
pub(super) fn set_approvals(
    level: Option<&str>,
    state: &PromptState,
    terminal: &Terminal,
) -> Result<()> {
    let level = level.map(|word| Approvals::from_str(word, true)).transpose().map_err(|_| {
        Error::misuse("there is no such level").hint("choose `safe`, `auto` or `yolo`")
    })?;
    let choices = &mut state.lock().chat.choices;
    choices.approvals = level.or(choices.approvals);
    let value = choices.approvals.unwrap_or_default().to_possible_value();
    let line = value.and_then(|it| {
        Some(format!("Approvals for new goals: {}. {}", it.get_name(), it.get_help()?))
    });
    terminal.tell(line);
    Ok(())
}

pub(super) fn save_relay(relay: &Relay, terminal: &Terminal) -> Result<()> {
    let path = settings::user_file(&Environment::read())
        .ok_or_else(|| Error::new("you have no config folder"))?;
    let source = text::decode(&files::if_present(fs_err::read(&path))?.unwrap_or_default());
    let mut file: toml_edit::DocumentMut =
        source.parse().map_err(|error: toml_edit::TomlError| {
            Error::new(format!("cannot read `{}`: {}", path.display(), error.message()))
                .hint("fix it, and try again")
        })?;
    file["relay"] = toml_edit::value(relay.to_string());
    files::replace(&path, file.to_string().as_bytes())?;
    terminal.tell([format!("Saved the relay in {}, for your next `invite`", home_path(&path))]);
    Ok(())
}
