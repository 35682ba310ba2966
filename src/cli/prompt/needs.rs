//! Says when a session comes to need the person, in whichever repository the prompt is in.

use std::sync::Arc;
use std::time::Duration;

use super::state::PromptState;
use crate::cli::needs::NeedJson;
use crate::cli::terminal::{CAUTION, paint};
use crate::error::Result;
use crate::git::Repo;
use crate::ids::SessionId;
use crate::room::Room;
use crate::sessions::NeedsYou;
use crate::settings::Environment;

const PERIOD: Duration = Duration::from_millis(500);

#[derive(Default)]
struct NeedsWatch {
    room: Option<Room>,
    told: Vec<(SessionId, NeedsYou)>,
}

pub(super) fn watch(state: &Arc<PromptState>) {
    let (state, mut watch) = (Arc::clone(state), NeedsWatch::default());
    // The status has just shown those that there are.
    drop(watch.news());
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(PERIOD);
            // What keeps it from the room is reported by the next command.
            state.above.tell(watch.news().unwrap_or_default());
        }
    });
}

impl NeedsWatch {
    fn news(&mut self) -> Result<Vec<String>> {
        let repo = Repo::discover(&crate::cli::cwd()?)?;
        let same = self.room.take().filter(|room| room.repo.common_dir() == repo.common_dir());
        self.room = match same.and_then(Room::refreshed) {
            Some(room) => Some(room),
            None => Room::open_as_it_is(repo, Environment::read())?,
        };
        let summary = self.room.as_ref().map(Room::summary).transpose()?.unwrap_or_default();
        let needs = summary.needs();
        let told = std::mem::replace(
            &mut self.told,
            needs.iter().map(|(it, need)| (it.id, (*need).clone())).collect(),
        );
        let new = needs
            .into_iter()
            .filter(|(session, need)| !told.contains(&(session.id, (*need).clone())));
        let line = |(session, need)| {
            format!(
                "{} {}",
                paint(CAUTION, "Needs you"),
                NeedJson::new(session, need, true).describe(true)
            )
        };
        Ok(new.map(line).collect())
    }
}
