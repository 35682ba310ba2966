//! The stress suite. It needs the machine to itself, and `strace`, so it runs only when asked:
//! `cargo test --test integration -- --ignored --test-threads=1 stress::`

mod crowd;
mod injection;

use crate::fixture::Project;

#[track_caller]
fn assert_room_is_sound(project: &Project) {
    let verdict = project.database().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(verdict, Ok("ok".to_owned()));
}
