//! Waits for another process's write. SQLite's own wait sleeps for up to 100 ms at a time, so under
//! load those who have waited longest are the least likely to get in.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rusqlite::Connection;

const FIRST_SLEEP: Duration = Duration::from_micros(200);
const MAX_SLEEP: Duration = Duration::from_millis(4);

/// The handler cannot carry a value. A process is a hook or it is not, so one serves it.
static BUSY_TIMEOUT: OnceLock<Duration> = OnceLock::new();

thread_local! {
    static WAITING_SINCE: Cell<Instant> = Cell::new(Instant::now());
}

pub(super) fn set_timeout(connection: &mut Connection, timeout: Duration) -> rusqlite::Result<()> {
    BUSY_TIMEOUT.get_or_init(|| timeout);
    connection.busy_handler(Some(sleep_and_retry))
}

fn sleep_and_retry(earlier_tries: i32) -> bool {
    if earlier_tries == 0 {
        WAITING_SINCE.set(Instant::now());
    }
    let waited = WAITING_SINCE.get().elapsed();
    std::thread::sleep(waited.clamp(FIRST_SLEEP, MAX_SLEEP));
    BUSY_TIMEOUT.get().is_some_and(|timeout| waited < *timeout)
}
