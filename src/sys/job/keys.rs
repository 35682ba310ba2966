//! What the terminal's Ctrl-Z and Ctrl-C do to Huddle's own process group, which git is in.

use crate::error::Result;

/// From now on, Ctrl-Z does nothing. Agents have process groups of their own, and would go on
/// spending while nobody held them to the budget.
pub fn refuse_suspension() -> Result<()> {
    #[cfg(unix)]
    {
        let mut suspensions = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTSTP])?;
        std::thread::spawn(move || {
            for _ in suspensions.forever() {
                _ = rustix::process::kill_current_process_group(rustix::process::Signal::CONT);
            }
        });
    }
    Ok(())
}

/// Does what Ctrl-C would, had a line editor not taken the key.
pub fn interrupt_own_group() {
    #[cfg(unix)]
    {
        _ = rustix::process::kill_current_process_group(rustix::process::Signal::INT);
    }
}
