//! What is offered before the first prompt in a folder.

use super::commands;
use crate::cli::terminal::Terminal;
use crate::connect;
use crate::crew::Chat;
use crate::error::{ErrorKind, Result};
use crate::git::{Git, Repo};
use crate::room::Room;

/// Not in the home folder or above it, where nobody means to have a repository.
pub(super) fn offer_git_init(terminal: &Terminal) -> Result<()> {
    let folder = crate::cli::cwd()?;
    let is_outside =
        Repo::discover(&folder).is_err_and(|error| error.kind == ErrorKind::NoRepository);
    let is_home = dirs::home_dir().is_some_and(|home| home.starts_with(&folder));
    let is_empty = fs_err::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none());
    if !is_outside || is_home || !crate::cli::connect::offer_git_init(&folder, terminal)? {
        return Ok(());
    }
    // A run starts from a commit, and what belongs in the first is for the person to say.
    let commit =
        || Git::new(&folder, "commit").args(["--quiet", "--allow-empty", "-m", "Start"]).run();
    if !is_empty || commit().is_err() {
        terminal.hint("a goal needs a first commit, as by `!git add -A && git commit -m Start`");
    }
    Ok(())
}

pub(super) fn walk_through_setup(terminal: &Terminal) -> Result<()> {
    let is_new = |repo: Repo| {
        !Room::exists(&repo) && connect::connected(&repo).is_ok_and(|it| it.is_empty())
    };
    if !Repo::discover(&crate::cli::cwd()?).is_ok_and(is_new) {
        return Ok(());
    }
    terminal
        .tell(["Huddle is not set up here yet. This is `huddle setup`, and Ctrl-C skips it."
            .to_owned()]);
    commands::run_huddle(&["setup".to_owned()])?;
    terminal.tell([String::new()]);
    Ok(())
}

pub(super) fn offer_resume(chat: &Chat, terminal: &Terminal) {
    if commands::existing_room().is_some_and(|room| chat.can_resume(&room)) {
        terminal.hint("a run is not finished, and `resume` goes on with it");
    }
}
