//! Has a question answered on a thread of its own, beside any run.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::observer::PromptObserver;
use super::state::PromptState;
use crate::cli::terminal::{FAINT, paint};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::sys::cancel::CancelToken;
use crate::{narration, text};

pub(super) fn ask(state: &Arc<PromptState>, question: String) -> Result<()> {
    let repo = Repo::discover(&crate::cli::cwd()?)?;
    let (mut work, state) = (state.lock(), Arc::clone(state));
    if work.answer.is_some() {
        return Err(Error::new("your last question is still being answered")
            .hint("ask again once it has been"));
    }
    let (chat, cancel) = (work.chat.clone(), work.answer.insert(CancelToken::default()).clone());
    std::thread::spawn(move || {
        let observer = PromptObserver::new(&state, &repo);
        let answer = || chat.answer(&observer.open_room()?, &question, &observer, &cancel);
        let reply = panic::catch_unwind(AssertUnwindSafe(answer));
        // Held until the answer is out, which leaving must not lose.
        let mut work = state.lock();
        work.answer = None;
        match reply.unwrap_or_else(|_| Err(Error::new("Huddle has crashed on this question"))) {
            Ok(reply) => state
                .above
                .show([text::plain(&reply.answer), paint(FAINT, narration::signature(&reply))]),
            Err(error) => state.above.error(&error),
        }
    });
    Ok(())
}
