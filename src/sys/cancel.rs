//! Asking long work to wind down.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(50);

/// A request to stop, which the work looks at between its steps and while it waits.
///
/// Whoever starts the work makes the token, and hands in a clone. Clones share one state, and
/// separate tokens share nothing. Once cancelled, a token stays so.
///
/// It is a bare flag so that a signal handler can set it. Ctrl-C also ends any git that is
/// running, and the token has to be cancelled by the time that failure is seen.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// From now on, Ctrl-C or `SIGTERM` cancels this token. A second signal ends the process.
    pub fn cancel_on_signal(&self) -> Result<()> {
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 1, Arc::clone(&self.0))?;
            flag::register(signal, Arc::clone(&self.0))?;
        }
        Ok(())
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Fails once the token is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new("interrupted")) } else { Ok(()) }
    }

    /// Waits for a call that blocks, such as a read. If the token is cancelled first, the call is
    /// left behind on its thread.
    pub fn wait_for<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        // Nothing is sent: the end of the call closes the channel.
        let (running, ended) = mpsc::channel::<()>();
        let thread = std::thread::spawn(move || {
            let _running = running;
            call()
        });
        while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            self.check()?;
        }
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_ends_the_waits_of_its_own_clones_only() {
        let (cancelled, other) = (CancelToken::default(), CancelToken::default());
        cancelled.clone().cancel();
        let (_open, never) = mpsc::channel::<()>();
        assert!(cancelled.wait_for(move || never.recv()).is_err());
        assert!(other.check().is_ok());
        assert_eq!(other.wait_for(|| 7).ok(), Some(7));
    }
}
