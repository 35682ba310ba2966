//! Lets a long command wind down on Ctrl-C, where others simply end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(50);

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on the first signal only makes [`check`] fail. A second ends the process.
pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, Arc::clone(&IS_INTERRUPTED))?;
        flag::register(signal, Arc::clone(&IS_INTERRUPTED))?;
    }
    Ok(())
}

pub fn check() -> Result<()> {
    if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Error::new("interrupted")) } else { Ok(()) }
}

/// Waits for a call that blocks, such as a read, until a signal comes. The call is then left behind.
pub fn unless_interrupted<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let thread = std::thread::spawn(call);
    while !thread.is_finished() {
        check()?;
        std::thread::sleep(POLL);
    }
    Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
