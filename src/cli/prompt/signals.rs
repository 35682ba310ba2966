//! The signals that would otherwise end the prompt in the middle of a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::state::PromptState;
use crate::error::Result;
use crate::sys::job;

const POLL: Duration = Duration::from_millis(100);

/// While a command has the terminal, Ctrl-C is a signal, and is meant for that command alone.
pub(super) fn outlive_keys() -> Result<()> {
    flag::register(SIGINT, Arc::default())?;
    job::refuse_suspension()
}

/// Stops the work at `SIGTERM`, even while a command has the terminal. The flag then stays set.
pub(super) fn stop_when_terminated(state: &Arc<PromptState>) -> Result<Arc<AtomicBool>> {
    let terminated = Arc::<AtomicBool>::default();
    flag::register(SIGTERM, Arc::clone(&terminated))?;
    let (state, flag) = (Arc::clone(state), Arc::clone(&terminated));
    std::thread::spawn(move || {
        while !flag.load(Ordering::Relaxed) {
            std::thread::sleep(POLL);
        }
        state.stop_work();
    });
    Ok(terminated)
}
